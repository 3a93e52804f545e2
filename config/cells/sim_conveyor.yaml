# One arm and three views, for the moving tasks. --task chooses another: see docs/tasks.md.
version: 1
policy: conveyor

arms:
  arm:
    arm: piper
    xyz: [-0.35, 0.0, 0.0]
    command_topic: arm_controller/joint_trajectory
    latency_s: 0.06

joint_state_topics: [joint_states]

workspace: {min: [-0.45, -0.5, -0.05], max: [0.35, 0.5, 0.5], table_z_m: 0}

cameras:
  front: {topic: cameras/front/image_raw, width: 224, height: 224, rate_hz: 30}
  overhead: {topic: cameras/overhead/image_raw, width: 224, height: 224}
  wrist: {topic: cameras/wrist/image_raw, width: 224, height: 224, arm: arm}

# Longer than the defaults, since the simulator shares the processor. Drop this for real arms.
timeouts: {camera_s: 0.2, joint_s: 0.2, heartbeat_s: 0.2}

simulation:
  catalogue: parts
  task: belt_to_bin
  cameras:
    front: {xyz: [0.6, 0.0, 0.7], look_at: [-0.06, 0.0, 0.04], fov_deg: 50}
    overhead: {xyz: [0.05, 0.0, 1.1], look_at: [-0.06, 0.0, 0.0], up: [-1, 0, 0], fov_deg: 44}
    wrist: {xyz: [-0.075, 0.0, -0.115], look_at: [0.0, 0.0, 0.06], up: [-1, 0, 0], fov_deg: 70}
