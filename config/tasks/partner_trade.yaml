version: 1
name: partner_trade
family: partner
horizon: long
instruction: Take the puck from the cart, put it in the dish, and load the parcel instead.
objects: ["puck_*"]
time_limit_s: 24
things:
  puck:
    at: [0.02, -0.33]
    height_m: 0.04
    carrier: cart
    motion: {pattern: stop_and_go, heading_deg: 90, speed: 0.13, distance_m: 0.1, pause_s: 0.7}
  dish: {shape: tray, at: [-0.19, -0.22]}
  parcel: {shape: box, at: [-0.14, 0.02], colour: [178, 140, 92]}
  other_cart:
    shape: plate
    at: [-0.13, 0.27]
    height_m: 0.04
    carrier: cart
    motion: {pattern: orbit, rate_deg_s: 50, radius_m: 0.06}
skills:
  - pick: puck
  - place: dish
  - pick: parcel
  - place: other_cart
