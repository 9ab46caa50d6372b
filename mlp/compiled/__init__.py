"""Everything that Numba compiles, from the bottom up.

- Tools: `compiler`, `vectors`, `machine`.
- The network: `layout` says where the numbers lie; `activations`, `blocks` and `row` are the forward and backward pass;
  `derived` is predictions and the Jacobian.
- A run: `state` and `loop`, which owns stopping, timing and counting.
- A rule: `handle` is its `t`, `arithmetic` its vector steps, and `rules` compiles it, with the help of `borrowing`,
  `rewriting`, `list_pop`, `generators` and `advice`.
- Array expressions: `fusing` rewrites them into `fused` loops of `elementwise` arithmetic.
- Several runs at once: `lane_rules` compiles a rule over `lane_arrays` and `lane_handle`,
  on `lane_loop` and `lane_pass`.
- The ways in from Python: `driver`, with its `queue` and `race`, and `calls`.
"""
