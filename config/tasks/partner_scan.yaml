version: 1
name: partner_scan
family: partner
horizon: long
instruction: Take the can, hold it over the scanner for four seconds, and put it in the dish.
objects: ["can_*"]
time_limit_s: 20
scatter_s: 3
things:
  can:
    at: [0.02, -0.2]
    height_m: 0.06
    carrier: hand
    motion: {pattern: wander, speed: 0.07, radius_m: 0.07}
  scanner: {shape: plate, size_m: [0.08, 0.08, 0.02], at: [-0.13, 0], colour: [50, 50, 55]}
  dish:
    shape: tray
    at: [0, 0.2]
    height_m: 0.06
    carrier: hand
    motion: {pattern: oscillation, heading_deg: 120, speed: 0.09, distance_m: 0.06}
skills:
  - pick: can
  - {follow: scanner, seconds: 4}
  - place: dish
