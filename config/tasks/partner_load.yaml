version: 1
name: partner_load
family: partner
horizon: short
instruction: Load the puck on the cart as it stops and starts.
objects: ["puck_*"]
time_limit_s: 11
things:
  puck: {at: [-0.18, 0.2], scatter_m: 0.03}
  cart:
    shape: plate
    at: [0.04, 0.4]
    height_m: 0.04
    carrier: cart
    motion: {pattern: stop_and_go, heading_deg: -90, speed: 0.17, distance_m: 0.16, pause_s: 0.8}
skills:
  - pick: puck
  - place: cart
