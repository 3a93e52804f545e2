version: 1
name: ring_stack
family: circular
horizon: long
instruction: Stack both pucks on the plate that goes round.
objects: ["puck_*"]
time_limit_s: 22
scatter_s: 4
things:
  lower: {at: [-0.17, -0.25]}
  upper: {at: [-0.17, 0.25]}
  plate:
    shape: plate
    at: [0, 0]
    colour: [235, 235, 228]
    carrier: turntable
    motion: {pattern: orbit, rate_deg_s: 45, radius_m: 0.09}
skills:
  - pick: lower
  - place: plate
  - pick: upper
  - place: lower
