# @package _global_
description: Plain and adaptive backpropagation (six rules), equally tuned
notes:
  - cosine_momentum and chan_fallside are reconstructions from prose, not their authors' formulas.

restarts: auto
tune:
  trials: 16
  repeats: auto

sweeps:
  - algorithm=momentum,backprop,silva_almeida,error_driven,chan_fallside,cosine_momentum
