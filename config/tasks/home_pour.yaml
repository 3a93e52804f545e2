version: 1
name: home_pour
family: home
horizon: long
instruction: Hold the can over the sliding cup for four seconds, and put the can on the coaster.
objects: ["can_*"]
time_limit_s: 20
things:
  can: {at: [-0.17, -0.22]}
  cup:
    shape: cup
    at: [0.02, -0.3]
    colour: [240, 240, 235]
    motion: {pattern: slide, heading_deg: 90, speed: 0.09, distance_m: 0.5, end_speed: 0.02}
  coaster: {shape: plate, size_m: [0.09, 0.09, 0.01], at: [-0.2, 0.24], colour: [120, 80, 55]}
skills:
  - pick: can
  - {follow: cup, seconds: 4}
  - place: coaster
