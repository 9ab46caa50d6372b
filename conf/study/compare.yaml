# @package _global_
description: Every algorithm, equally tuned, on any problem

restarts: auto
tune:
  trials: 16
  repeats: auto

sweeps:
  - algorithm=momentum # first, so the baseline
  - algorithm=glob(*,exclude=momentum)
  # What most people would try first on many rows. Minibatches alone can save a rule three quarters of its
  # iterations, so an included rule stays in batch mode, with its rivals.
  - algorithm=adam mode=minibatch include=null
