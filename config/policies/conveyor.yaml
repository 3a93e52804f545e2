# The bundled policy for the task belt_to_bin, in sim_conveyor, with MotionForge's interface.
# docs/training.md says how it is made, and docs/policies.md explains manifests.
version: 1
name: conveyor
model: {onnx: conveyor.onnx}

rate_hz: 30
horizon: 54
execution_horizon: 16
execution: rtc
rtc: {max_delay_s: 0.8, prefix_input: prefix, delay_input: delay}
history: [-8, 0]  # One frame does not show how fast the belt runs.

images:
  inputs: {front: front, overhead: overhead, wrist: wrist}
  fit: stretch
  width: 112
  height: 112
  filter: area
  channels: rgb
  layout: hwc
  pixels: uint8

instruction:
  input: instruction
  vocabulary:
    - Take the part off the belt, and put it in the bin.

state:
  tensors:
    state: [arm.position, arm.rotation, arm.gripper]
  frame: cell
  length_unit: m
  rotation: rot6d_columns
  gripper_closed: 0
  gripper_open: 1
  normalization: none  # It is inside the model.

actions:
  tensors:
    actions: [arm.position, arm.rotation, arm.gripper]
  mode: absolute
  frame: cell
  length_unit: m
  rotation: rot6d_columns
  gripper_closed: 0
  gripper_open: 1
  normalization: none
