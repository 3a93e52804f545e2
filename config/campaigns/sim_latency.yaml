# What latency costs `conveyor`, and what the ways of executing its chunks win back.
version: 1
name: sim_latency
cell: sim_conveyor
policies: {conveyor: conveyor}
moving_tasks: [belt_to_bin]
latency_ms: 200
sweeps:
  - {protocol: [R3, R2, R1], execution: [rtc, buffered]}
  - {latency_ms: [0, 200, 467], execution: [rtc, blend, buffered, sync]}
  - {execution_horizon: [8, 16, 32], execution: [rtc, buffered]}
