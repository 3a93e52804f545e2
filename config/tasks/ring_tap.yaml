version: 1
name: ring_tap
family: circular
horizon: short
instruction: Tap the puck as it goes round.
objects: ["puck_*"]
time_limit_s: 8
scatter_s: 4
things:
  puck:
    at: [0, 0]
    carrier: turntable
    motion: {pattern: orbit, heading_deg: 90, rate_deg_s: -80, radius_m: 0.1}
skills:
  - press: puck
