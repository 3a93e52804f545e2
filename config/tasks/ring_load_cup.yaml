version: 1
name: ring_load_cup
family: circular
horizon: short
instruction: Drop the ball in the cup on the turntable.
objects: ["ball_*"]
time_limit_s: 11
scatter_s: 4
things:
  ball: {at: [-0.2, -0.25], scatter_m: 0.03}
  cup:
    shape: cup
    at: [0.01, 0.04]
    colour: [230, 230, 225]
    carrier: turntable
    motion: {pattern: orbit, rate_deg_s: 45, radius_m: 0.11}
skills:
  - pick: ball
  - place: cup
