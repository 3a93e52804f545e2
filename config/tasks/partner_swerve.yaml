version: 1
name: partner_swerve
family: partner
horizon: short
instruction: Tap the cube on the cart that swerves off the post.
objects: ["cube_*"]
time_limit_s: 9
things:
  cube:
    at: [0.36, 0.2]
    height_m: 0.04
    scatter_m: 0.005
    carrier: cart
    motion:
      pattern: impact_deflection
      heading_deg: 185
      speed: 0.22
      distance_m: 0.36
      turn_deg: 90
      end_speed: 0.12
  post:
    shape: cylinder
    size_m: [0.08, 0.08, 0.07]
    at: [-0.1, 0.19]
    scatter_m: 0
    colour: [215, 90, 50]
skills:
  - press: cube
