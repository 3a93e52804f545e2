version: 1
name: hoist_catch
family: conveyor
horizon: short
instruction: Put the cup where the hoist will drop the ball.
objects: ["ball_*"]
time_limit_s: 16
things:
  cup: {shape: cup, at: [-0.17, 0.2], colour: [225, 225, 220]}
  ball:
    at: [0, -0.3]
    height_m: 0.25
    scatter_m: 0.03
    carrier: hoist
    motion: {pattern: free_fall, heading_deg: 90, speed: 0.06, distance_m: 0.35}
skills:
  - pick: cup
  - catch: ball
