# One fold in half of the plain towel, in the simulated cell. docs/policies.md explains manifests.
version: 1
name: towel
model: {onnx: towel.onnx}

rate_hz: 30
horizon: 54
execution_horizon: 10
execution: rtc
rtc: {max_delay_s: 0.7, prefix_input: prefix, delay_input: delay}

images:
  inputs: {workspace: workspace, left_wrist: left_wrist, right_wrist: right_wrist}
  fit: stretch
  width: 128
  height: 96
  filter: area
  channels: rgb
  layout: hwc
  pixels: uint8

instruction:
  input: instruction
  vocabulary: [Fold the towel in half.]

state:
  tensors:
    state: [left.position, left.rotation, left.gripper, right.position, right.rotation, right.gripper]
  frame: cell
  length_unit: m
  rotation: rot6d_columns
  gripper_closed: 0
  gripper_open: 1
  normalization: none  # It is inside the model.

actions:
  tensors:
    actions: [left.position, left.rotation, left.gripper, right.position, right.rotation, right.gripper]
  mode: absolute
  frame: cell
  length_unit: m
  rotation: rot6d_columns
  gripper_closed: 0
  gripper_open: 1
  normalization: none
