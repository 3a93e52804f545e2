version: 1
name: home_tidy_up
family: home
horizon: long
instruction: Put the rolling ball, then the spinning block, and then the toy in the basket.
objects: ["ball_*"]
time_limit_s: 28
things:
  ball:
    at: [0.06, -0.38]
    motion: {pattern: slide, heading_deg: 95, speed: 0.2, distance_m: 0.5, end_speed: 0}
  block:
    shape: box
    size_m: [0.075, 0.028, 0.028]
    at: [-0.12, -0.02]
    scatter_deg: 180
    colour: [235, 235, 225]
    motion: {pattern: spin, rate_deg_s: 30}
  toy:
    shape: cylinder
    at: [-0.13, -0.26]
    colour: [60, 150, 150]
    motion: {pattern: wander, speed: 0.07, radius_m: 0.08}
  basket:
    shape: bin
    size_m: [0.24, 0.14, 0.05]
    at: [-0.19, 0.28]
    yaw_deg: 20
    colour: [130, 95, 60]
skills:
  - pick: ball
  - place: basket
  - pick: block
  - place: basket
  - pick: toy
  - place: basket
