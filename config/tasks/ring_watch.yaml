version: 1
name: ring_watch
family: circular
horizon: long
instruction: Stay over the circling ball for twenty seconds.
objects: ["ball_*"]
time_limit_s: 30
scatter_s: 4
things:
  ball:
    at: [-0.02, 0]
    carrier: turntable
    motion: {pattern: orbit, rate_deg_s: 55, radius_m: 0.09}
skills:
  - {follow: ball, seconds: 20}
