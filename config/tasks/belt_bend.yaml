version: 1
name: belt_bend
family: conveyor
horizon: short
instruction: Lift the bar off the curved belt.
objects: ["bar_*"]
time_limit_s: 10
things:
  bar:
    at: [0.42, -0.2]
    yaw_deg: 180
    carrier: belt
    motion:
      pattern: guided_redirection
      heading_deg: 180
      speed: 0.14
      distance_m: 0.27
      radius_m: 0.15
      turn_deg: -90
skills:
  - pick: bar
