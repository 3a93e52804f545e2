version: 1
name: belt_transfer
family: conveyor
horizon: long
instruction: Move each puck from the far belt to a tray on the near one.
objects: ["puck_*"]
time_limit_s: 22
things:
  first:
    at: [0.08, -0.2]
    carrier: belt
    motion: {pattern: translation, heading_deg: 90, speed: 0.06}
  second:
    at: [0.08, -0.2]
    behind_s: 5.5
    carrier: belt
    motion: {pattern: translation, heading_deg: 90, speed: 0.06}
  tray:
    shape: tray
    at: [-0.09, 0.3]
    carrier: belt
    motion: {pattern: stop_and_go, heading_deg: -90, speed: 0.12, distance_m: 0.12, pause_s: 1}
  next_tray:
    shape: tray
    at: [-0.09, 0.3]
    behind_s: 6
    carrier: belt
    motion: {pattern: stop_and_go, heading_deg: -90, speed: 0.12, distance_m: 0.12, pause_s: 1}
skills:
  - pick: first
  - place: tray
  - pick: second
  - place: next_tray
