# The whole episode: from the basket, through flipping, flattening and folding, to the stack.
version: 1
scene: lab
policy: oracle

task:
  name: whole_episode
  instruction: Retrieve, flatten, fold and stack the {category}.
  object_category: shirt
  object_instance: shirt_09
  time_limit_s: 180

arms:
  left:
    arm: piper
    prefix: left_
    xyz: [0.0, 0.44, 0.0]
    rpy: [0.0, 0.0, -1.5707963]
    command_topic: left_arm_controller/joint_trajectory
    latency_s: 0.06
  right:
    arm: piper
    prefix: right_
    xyz: [0.0, -0.44, 0.0]
    rpy: [0.0, 0.0, 1.5707963]
    command_topic: right_arm_controller/joint_trajectory
    latency_s: 0.06

joint_state_topics: [joint_states]

workspace: {min: [-0.55, -0.45, -0.05], max: [0.55, 0.45, 0.5], table_z_m: 0}

cameras:
  workspace: {topic: cameras/workspace/image_raw, width: 640, height: 480, rate_hz: 30}
  left_wrist: {topic: cameras/left_wrist/image_raw, width: 640, height: 480, arm: left}
  right_wrist: {topic: cameras/right_wrist/image_raw, width: 640, height: 480, arm: right}

# Longer than the defaults, since the simulator shares the processor. Drop this for real arms.
timeouts: {camera_s: 0.2, joint_s: 0.2, heartbeat_s: 0.2}

simulation:
  catalogue: laundry
  episode: whole
  cameras:
    workspace: {xyz: [0.0, 0.0, 1.1], look_at: [0.0, 0.0, 0.0], up: [0, 1, 0], fov_deg: 32}
    left_wrist:
      xyz: [-0.075, 0.0, -0.115]
      look_at: [0.0, 0.0, 0.06]
      up: [-1, 0, 0]
      fov_deg: 70
      phase_s: 0.008
    right_wrist:
      xyz: [-0.075, 0.0, -0.115]
      look_at: [0.0, 0.0, 0.06]
      up: [-1, 0, 0]
      fov_deg: 70
      phase_s: 0.016
