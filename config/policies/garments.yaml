# The bundled policy for shirts, skirts, pants and towels, in the simulated cells.
# docs/training.md says how it is made, and docs/policies.md explains manifests.
version: 1
name: garments
model: {onnx: garments.onnx}

rate_hz: 10
horizon: 18
execution_horizon: 3
execution: rtc
rtc: {max_delay_s: 0.7, prefix_input: prefix, delay_input: delay}

images:
  inputs: {workspace: workspace}
  fit: stretch
  width: 128
  height: 96
  filter: area
  channels: rgb
  layout: hwc
  pixels: uint8

instruction:
  input: instruction
  vocabulary:
    - Fold the shirt.
    - Fold the skirt.
    - Fold the pants.
    - Fold the towel.
    - Retrieve, flatten, fold and stack the shirt.
    - Retrieve, flatten, fold and stack the skirt.
    - Retrieve, flatten, fold and stack the pants.
    - Retrieve, flatten, fold and stack the towel.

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
