version: 1
name: partner_drop
family: partner
horizon: long
instruction: Catch what your partner drops, send it off on the cart, and ring the bell.
objects: ["ball_*"]
time_limit_s: 28
things:
  cup: {shape: cup, at: [-0.17, -0.16], colour: [235, 120, 80]}
  ball:
    at: [0.02, -0.3]
    height_m: 0.22
    scatter_m: 0.025
    carrier: hand
    motion: {pattern: free_fall, heading_deg: 90, speed: 0.05, distance_m: 0.3}
  cart:
    shape: tray
    size_m: [0.12, 0.12, 0.02]
    at: [-0.1, 0.26]
    height_m: 0.04
    carrier: cart
    motion: {pattern: oscillation, speed: 0.07, distance_m: 0.08}
  bell: {shape: button, at: [-0.22, -0.27], colour: [220, 185, 60]}
skills:
  - pick: cup
  - catch: ball
  - pick: cup
  - place: cart
  - press: bell
