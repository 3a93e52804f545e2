version: 1
name: home_rolling_ball
family: home
horizon: short
instruction: Pick up the ball as it rolls across the table.
objects: ["ball_*"]
time_limit_s: 8
things:
  ball:
    at: [0.06, -0.42]
    scatter_m: 0.03
    motion: {pattern: slide, heading_deg: 100, speed: 0.24, distance_m: 0.6, end_speed: 0.06}
skills:
  - pick: ball
