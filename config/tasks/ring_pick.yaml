version: 1
name: ring_pick
family: circular
horizon: short
instruction: Take the can off the turntable, and put it in the bin.
objects: ["can_*"]
time_limit_s: 10
scatter_s: 4
things:
  can:
    at: [0.03, 0]
    carrier: turntable
    motion: {pattern: orbit, rate_deg_s: 50, radius_m: 0.12}
  bin: {shape: bin, at: [-0.24, 0.28]}
skills:
  - pick: can
  - place: bin
