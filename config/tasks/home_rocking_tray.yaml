version: 1
name: home_rocking_tray
family: home
horizon: short
instruction: Stand the can on the tray that slides to and fro.
objects: ["can_*"]
time_limit_s: 11
things:
  can: {at: [-0.18, 0.22], scatter_m: 0.03}
  tray:
    shape: tray
    at: [0.02, -0.04]
    colour: [225, 220, 205]
    carrier: rail
    motion: {pattern: oscillation, heading_deg: 90, speed: 0.14, distance_m: 0.12}
skills:
  - pick: can
  - place: tray
