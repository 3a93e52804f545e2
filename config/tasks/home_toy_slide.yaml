version: 1
name: home_toy_slide
family: home
horizon: short
instruction: Tag the cube as it speeds down the slide.
objects: ["cube_*"]
time_limit_s: 8
things:
  cube:
    at: [0.04, 0.42]
    height_m: 0.08
    carrier: ramp
    motion: {pattern: slide, heading_deg: -90, speed: 0.06, distance_m: 0.5, end_speed: 0.2}
skills:
  - press: cube
