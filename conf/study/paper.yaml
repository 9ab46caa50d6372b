# @package _global_
defaults:
  - override /problem: sweden

description: The paper's three methods, at common learning rates and equally tuned
name: paper
analysis: paper
notes:
  - The paper's data could not be found, so the data here are a stand-in.
  - The paper's formulas are lost, so cosine_momentum is a reconstruction from its prose.
  - The paper does not define its error measure; pooled_rmspe is our stand-in for it.

report:
  match: [learning_rate] # tuned configurations have no fixed rate, so they form a group of their own

# So many repeats give the tuned factor to about a tenth, and keep the study under 20 seconds.
sweeps:
  - algorithm=momentum mode=batch,incremental algorithm.learning_rate=0.01
  - algorithm=cosine_momentum algorithm.learning_rate=0.01
  - algorithm=momentum mode=batch,incremental tune.trials=16 tune.repeats=48 restarts=auto
  - algorithm=cosine_momentum tune.trials=16 tune.repeats=48 restarts=auto
  - algorithm=momentum mode=batch,incremental algorithm.learning_rate=0.003,0.03,0.1,0.3,0.5
  - algorithm=cosine_momentum algorithm.learning_rate=0.003,0.03,0.1,0.3,0.5
