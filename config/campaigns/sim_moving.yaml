# All 40 moving tasks under every shift: 12,000 trials. Enter your own policy in the oracle's place.
version: 1
name: sim_moving
cell: sim_conveyor
policies: {oracle: oracle}
moving_tasks: ["*"]
latency_ms: 200
sweeps:
  - {shift: [none, object, background, lighting, speed, all]}
