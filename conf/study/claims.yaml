# @package _global_
defaults:
  - override /problem: sweden

name: claims
analysis: claims
description: The paper's five claims, each tested at the default learning rate
notes:
  - The paper's data could not be found, so the data here are a stand-in.
  - The paper's formulas are lost, so cosine_momentum is a reconstruction from its prose.
  - The paper does not define its error measure; pooled_rmspe is our stand-in for it.

restarts: 100

# Each method's first configuration is the one that its variants are held against.
sweeps:
  # Claims 1, 2 and 5
  - algorithm=momentum,cosine_momentum mode=batch,incremental
  # Claim 3
  - algorithm=momentum algorithm.momentum=1.0,1.1
  - algorithm=cosine_momentum algorithm.momentum=1.1
  # Claim 4
  - algorithm=cosine_momentum algorithm.adaptation=0,0.1,0.5
  # Claim 2, on rows. Sweden has too few to vary. A linear fit cannot reach this target, and a network can at each size.
  - problem=friedman problem.rows=50,200,800 stop.target=2 stop.max_iterations=50000 algorithm=momentum mode=batch,incremental
  - problem=friedman problem.rows=50,200,800 stop.target=2 stop.max_iterations=50000 algorithm=cosine_momentum
