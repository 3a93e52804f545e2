version: 1
name: belt_three_parts
family: conveyor
horizon: long
instruction: Clear all three cubes from the belt into the bin.
objects: ["cube_*"]
time_limit_s: 30
things:
  first:
    at: [0, -0.2]
    carrier: belt
    motion: {pattern: translation, heading_deg: 90, speed: 0.06}
  second:
    at: [0, -0.2]
    behind_s: 5.5
    carrier: belt
    motion: {pattern: translation, heading_deg: 90, speed: 0.06}
  third:
    at: [0, -0.2]
    behind_s: 11
    carrier: belt
    motion: {pattern: translation, heading_deg: 90, speed: 0.06}
  bin: {shape: bin, size_m: [0.2, 0.12, 0.05], at: [-0.2, 0.25], yaw_deg: 30}
skills:
  - pick: first
  - place: bin
  - pick: second
  - place: bin
  - pick: third
  - place: bin
