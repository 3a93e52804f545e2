version: 1
name: partner_unload
family: partner
horizon: short
instruction: Lift the can off the roaming cart.
objects: ["can_*"]
time_limit_s: 9
things:
  can:
    at: [0, 0]
    height_m: 0.04
    carrier: cart
    motion: {pattern: wander, speed: 0.13, radius_m: 0.16}
skills:
  - pick: can
