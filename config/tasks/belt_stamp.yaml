version: 1
name: belt_stamp
family: conveyor
horizon: short
instruction: Stamp the puck as the belt indexes it past.
objects: ["puck_*"]
time_limit_s: 9
things:
  puck:
    at: [0.02, 0.36]
    carrier: belt
    motion: {pattern: stop_and_go, heading_deg: -90, speed: 0.2, distance_m: 0.11, pause_s: 0.5}
skills:
  - press: puck
