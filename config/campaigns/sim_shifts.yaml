# `conveyor` in its own domain, and under each held-out shift.
version: 1
name: sim_shifts
cell: sim_conveyor
policies: {conveyor: conveyor}
moving_tasks: [belt_to_bin]
latency_ms: 200
sweeps:
  - {shift: [none, object, background, lighting, speed, all], protocol: [R3, R1]}
