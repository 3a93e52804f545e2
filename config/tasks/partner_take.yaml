version: 1
name: partner_take
family: partner
horizon: short
instruction: Take the cube from the swaying hand, and put it on the plate.
objects: ["cube_*"]
time_limit_s: 10
scatter_s: 3
things:
  cube:
    at: [0.04, -0.04]
    height_m: 0.06
    scatter_m: 0.025
    carrier: hand
    motion: {pattern: oscillation, heading_deg: 80, speed: 0.13, distance_m: 0.1}
  plate: {shape: plate, at: [-0.19, 0.23]}
skills:
  - pick: cube
  - place: plate
