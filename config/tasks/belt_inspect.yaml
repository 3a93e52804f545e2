version: 1
name: belt_inspect
family: conveyor
horizon: long
instruction: Follow the can for two seconds, put it in the bin, and press the button.
objects: ["can_*"]
time_limit_s: 20
things:
  can:
    at: [0.02, -0.32]
    carrier: belt
    motion: {pattern: translation, heading_deg: 90, speed: 0.06}
  bin: {shape: bin, at: [-0.18, 0.25], colour: [170, 70, 60]}
  button: {shape: button, at: [-0.2, -0.2], colour: [60, 170, 80]}
skills:
  - {follow: can, seconds: 2}
  - pick: can
  - place: bin
  - press: button
