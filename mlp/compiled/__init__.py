"""Everything that Numba compiles, from the bottom up.

- Tools: `compiler`, `vectors`, `machine`.
- The network: `layout` says where the numbers lie; `activations`, `blocks` and `row` are the forward and backward pass;
  `derived` is predictions and the Jacobian.
- A run: `state` and `loop`, which owns stopping, timing and counting.
- A rule: `handle` is its `t`, `arithmetic` its vector steps, and `rules` compiles it, with the help of `borrowing`,
  `rewriting`, `list_pop`, `generators` and `advice`.
- The ways in from Python: `driver` and `calls`.
"""
