# `garments` on those that it was trained on, and under each shift that applies to cloth.
version: 1
name: sim_garment_shifts
cell: sim_shirt
policies: {garments: garments}
tasks:
  shirt: {instances: [shirt_01, shirt_02, shirt_03, shirt_04, shirt_05]}
  towel: {instances: [towel_01, towel_02, towel_03, towel_04, towel_05]}
trials: 50
latency_ms: 200
sweeps:
  - {shift: [none, object, background, lighting, all]}
