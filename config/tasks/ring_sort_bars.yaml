version: 1
name: ring_sort_bars
family: circular
horizon: long
instruction: Put one spinning bar in the orange tray, and then the other in the blue one.
objects: ["bar_*"]
time_limit_s: 24
things:
  left:
    at: [0, 0.12]
    scatter_deg: 180
    carrier: turntable
    motion: {pattern: spin, rate_deg_s: 30}
  right:
    at: [0, -0.12]
    scatter_deg: 180
    carrier: turntable
    motion: {pattern: spin, rate_deg_s: -30}
  left_tray: {shape: tray, size_m: [0.14, 0.14, 0.02], at: [-0.19, 0.24]}
  right_tray:
    shape: tray
    size_m: [0.14, 0.14, 0.02]
    at: [-0.19, -0.24]
    colour: [190, 130, 70]
skills:
  - pick: left
  - place: right_tray
  - pick: right
  - place: left_tray
