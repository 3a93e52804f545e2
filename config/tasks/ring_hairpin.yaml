version: 1
name: ring_hairpin
family: circular
horizon: short
instruction: Stay over the puck as it rounds the hairpin.
objects: ["puck_*"]
time_limit_s: 10
things:
  puck:
    at: [0.32, -0.13]
    carrier: rail
    motion:
      pattern: guided_redirection
      heading_deg: 180
      speed: 0.11
      distance_m: 0.3
      radius_m: 0.13
      turn_deg: -180
skills:
  - {follow: puck, seconds: 2.5}
