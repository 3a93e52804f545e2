# The task of sim_conveyor, and of the policy `conveyor`. docs/tasks.md explains these files.
version: 1
name: belt_to_bin
family: conveyor
horizon: short
instruction: Take the part off the belt, and put it in the bin.
objects: ["cube_0[1-4]", "can_0[1-4]"]
speeds: [0.7, 0.85, 1, 1.15, 1.3]
time_limit_s: 10
things:
  part:
    at: [0, -0.28]
    scatter_m: 0.035
    motion: {pattern: translation, heading_deg: 90, speed: 0.12}
    carrier: belt
  bin: {shape: bin, at: [-0.18, 0.24], yaw_deg: 90}
skills:
  - pick: part
  - place: bin
