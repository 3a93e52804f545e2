version: 1
name: belt_chute
family: conveyor
horizon: short
instruction: Take the can that comes down the chute, and stand it on the plate.
objects: ["can_*"]
time_limit_s: 11
things:
  can:
    at: [0.02, -0.44]
    height_m: 0.1
    carrier: ramp
    motion:
      pattern: contact_transition
      heading_deg: 90
      speed: 0.2
      distance_m: 0.26
      end_speed: 0.07
  plate: {shape: plate, at: [-0.2, 0.22], colour: [230, 230, 225]}
skills:
  - pick: can
  - place: plate
