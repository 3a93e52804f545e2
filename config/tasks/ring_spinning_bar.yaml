version: 1
name: ring_spinning_bar
family: circular
horizon: short
instruction: Grasp the spinning bar across its middle, and lift it.
objects: ["bar_*"]
time_limit_s: 8
things:
  bar:
    at: [-0.02, 0]
    scatter_m: 0.02
    scatter_deg: 180
    carrier: turntable
    motion: {pattern: spin, rate_deg_s: 35}
skills:
  - pick: bar
