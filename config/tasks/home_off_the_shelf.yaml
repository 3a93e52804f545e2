version: 1
name: home_off_the_shelf
family: home
horizon: short
instruction: Put the can that falls off the shelf on the tray.
objects: ["can_*"]
time_limit_s: 12
things:
  can:
    at: [0, 0.36]
    height_m: 0.12
    scatter_m: 0.005
    motion: {pattern: free_fall, heading_deg: -90, speed: 0.14, distance_m: 0.26}
  shelf:
    shape: box
    size_m: [0.14, 0.34, 0.12]
    at: [0, 0.3]
    scatter_m: 0
    scatter_deg: 0
    colour: [140, 100, 70]
  tray: {shape: tray, at: [-0.17, -0.22], colour: [90, 140, 120]}
skills:
  - pick: can
  - place: tray
