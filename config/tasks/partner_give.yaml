version: 1
name: partner_give
family: partner
horizon: short
instruction: Put the bar in the dish that your partner holds out.
objects: ["bar_*"]
time_limit_s: 11
things:
  bar: {at: [-0.15, -0.2], scatter_deg: 40}
  dish:
    shape: tray
    size_m: [0.13, 0.13, 0.02]
    at: [0.36, 0.22]
    height_m: 0.06
    carrier: hand
    motion: {pattern: slide, heading_deg: 205, speed: 0.14, distance_m: 0.42, end_speed: 0}
skills:
  - pick: bar
  - place: dish
