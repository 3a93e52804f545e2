version: 1
name: belt_load_tray
family: conveyor
horizon: short
instruction: Put the cube in the tray that passes on the belt.
objects: ["cube_*"]
time_limit_s: 10
things:
  cube: {at: [-0.17, -0.2], scatter_m: 0.03}
  tray:
    shape: tray
    at: [0.02, -0.4]
    carrier: belt
    motion: {pattern: translation, heading_deg: 90, speed: 0.085}
skills:
  - pick: cube
  - place: tray
