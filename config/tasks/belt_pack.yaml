version: 1
name: belt_pack
family: conveyor
horizon: long
instruction: Pack the cube in the passing box, lay the lid on it, and press the lid down.
objects: ["cube_*"]
time_limit_s: 22
things:
  cube: {at: [-0.16, -0.22]}
  lid: {shape: box, size_m: [0.06, 0.06, 0.02], at: [-0.15, 0.12], colour: [190, 150, 95]}
  box:
    shape: tray
    at: [0.03, -0.34]
    colour: [178, 140, 92]
    carrier: belt
    motion: {pattern: stop_and_go, heading_deg: 90, speed: 0.1, distance_m: 0.06, pause_s: 1.1}
skills:
  - pick: cube
  - place: box
  - pick: lid
  - place: cube
  - press: lid
