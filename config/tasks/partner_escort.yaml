version: 1
name: partner_escort
family: partner
horizon: long
instruction: Carry the ball over the roaming cart for six seconds, and then load it.
objects: ["ball_*"]
time_limit_s: 22
things:
  ball: {at: [-0.2, 0.26]}
  cart:
    shape: bin
    size_m: [0.1, 0.1, 0.03]
    at: [-0.02, -0.04]
    height_m: 0.04
    carrier: cart
    motion: {pattern: wander, speed: 0.09, radius_m: 0.13}
skills:
  - pick: ball
  - {follow: cart, seconds: 6}
  - place: cart
