version: 1
name: partner_relay
family: partner
horizon: long
instruction: Pass the cube from each cart to your partner's tray.
objects: ["cube_*"]
time_limit_s: 28
things:
  first:
    at: [0.34, -0.24]
    height_m: 0.04
    carrier: cart
    motion:
      pattern: guided_redirection
      heading_deg: 180
      speed: 0.11
      distance_m: 0.28
      radius_m: 0.12
      turn_deg: 90
  second:
    at: [0.34, -0.24]
    height_m: 0.04
    behind_s: 7.5
    carrier: cart
    motion:
      pattern: guided_redirection
      heading_deg: 180
      speed: 0.11
      distance_m: 0.28
      radius_m: 0.12
      turn_deg: 90
  tray:
    shape: tray
    size_m: [0.15, 0.11, 0.02]
    at: [0, 0.14]
    height_m: 0.06
    carrier: hand
    motion: {pattern: wander, speed: 0.05, radius_m: 0.06}
skills:
  - pick: first
  - place: tray
  - pick: second
  - place: tray
