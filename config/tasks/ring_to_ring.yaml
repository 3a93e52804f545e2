version: 1
name: ring_to_ring
family: circular
horizon: short
instruction: Move the cube to the plate on the other turntable.
objects: ["cube_*"]
time_limit_s: 12
scatter_s: 4
things:
  cube:
    at: [-0.05, -0.17]
    carrier: turntable
    motion: {pattern: orbit, rate_deg_s: 60, radius_m: 0.08}
  plate:
    shape: plate
    at: [-0.05, 0.17]
    colour: [235, 215, 170]
    carrier: turntable
    motion: {pattern: orbit, heading_deg: 180, rate_deg_s: -50, radius_m: 0.07}
skills:
  - pick: cube
  - place: plate
