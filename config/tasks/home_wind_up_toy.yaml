version: 1
name: home_wind_up_toy
family: home
horizon: short
instruction: Catch the wind-up toy, and shut it in the toy box.
objects: ["cube_*"]
time_limit_s: 10
things:
  toy:
    at: [-0.02, -0.05]
    motion: {pattern: wander, speed: 0.1, radius_m: 0.14}
  toy_box: {shape: bin, at: [-0.2, 0.27], colour: [215, 110, 90]}
skills:
  - pick: toy
  - place: toy_box
