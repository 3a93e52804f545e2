version: 1
name: home_whack
family: home
horizon: long
instruction: Tap the puck, the red button and the green one, and then all three again.
objects: ["puck_*"]
time_limit_s: 22
scatter_s: 3
things:
  puck:
    at: [-0.1, 0]
    carrier: rail
    motion: {pattern: oscillation, heading_deg: 90, speed: 0.13, distance_m: 0.1}
  red:
    shape: button
    at: [-0.02, 0.22]
    colour: [210, 50, 50]
    carrier: rail
    motion: {pattern: oscillation, speed: 0.08, distance_m: 0.06}
  green:
    shape: button
    at: [0, -0.2]
    colour: [50, 170, 80]
    carrier: rail
    motion: {pattern: oscillation, heading_deg: 45, speed: 0.1, distance_m: 0.07}
skills:
  - press: puck
  - press: red
  - press: green
  - press: puck
  - press: red
  - press: green
