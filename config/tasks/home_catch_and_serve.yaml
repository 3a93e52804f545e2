version: 1
name: home_catch_and_serve
family: home
horizon: long
instruction: Catch the ball from the shelf in the cup, and serve the cup on the plate.
objects: ["ball_*"]
time_limit_s: 24
things:
  cup: {shape: cup, at: [-0.17, -0.16], colour: [90, 150, 190]}
  ball:
    at: [0, 0.45]
    height_m: 0.14
    scatter_m: 0.005
    motion: {pattern: free_fall, heading_deg: -90, speed: 0.07, distance_m: 0.44}
  shelf:
    shape: box
    size_m: [0.12, 0.44, 0.14]
    at: [0, 0.29]
    scatter_m: 0
    scatter_deg: 0
    colour: [140, 100, 70]
  plate: {shape: plate, size_m: [0.13, 0.13, 0.01], at: [-0.08, -0.28], colour: [240, 240, 235]}
skills:
  - pick: cup
  - catch: ball
  - pick: cup
  - place: plate
