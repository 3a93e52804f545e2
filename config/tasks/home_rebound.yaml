version: 1
name: home_rebound
family: home
horizon: short
instruction: Take the puck that rebounds from the book, and put it in the bowl.
objects: ["puck_*"]
time_limit_s: 11
things:
  puck:
    at: [-0.08, -0.36]
    scatter_m: 0.005
    motion:
      pattern: impact_deflection
      heading_deg: 50
      speed: 0.24
      distance_m: 0.33
      turn_deg: 80
      end_speed: 0.09
  book:
    shape: box
    size_m: [0.1, 0.24, 0.04]
    at: [0.21, -0.1]
    scatter_m: 0
    scatter_deg: 0
    colour: [60, 90, 140]
  bowl: {shape: bin, size_m: [0.12, 0.12, 0.04], at: [-0.22, 0.26], colour: [235, 230, 220]}
skills:
  - pick: puck
  - place: bowl
