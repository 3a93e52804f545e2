version: 1
name: ring_clear
family: circular
horizon: long
instruction: Clear the three cubes from the turntable into the bin.
objects: ["cube_*"]
time_limit_s: 28
scatter_s: 4
things:
  first:
    at: [0.02, -0.03]
    carrier: turntable
    motion: {pattern: orbit, heading_deg: 120, rate_deg_s: 40, radius_m: 0.12}
  second:
    at: [0.02, -0.03]
    behind_s: 3
    carrier: turntable
    motion: {pattern: orbit, heading_deg: 120, rate_deg_s: 40, radius_m: 0.12}
  third:
    at: [0.02, -0.03]
    behind_s: 6
    carrier: turntable
    motion: {pattern: orbit, heading_deg: 120, rate_deg_s: 40, radius_m: 0.12}
  bin: {shape: bin, size_m: [0.2, 0.12, 0.05], at: [-0.21, 0.27], yaw_deg: 30}
skills:
  - pick: first
  - place: bin
  - pick: second
  - place: bin
  - pick: third
  - place: bin
