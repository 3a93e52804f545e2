# The recovery track: every category, on held-out garments. docs/recovery.md trains three policies
# and gives them this campaign.
version: 1
name: sim_recovery
cell: sim_shirt
policies:
  garments: {manifest: garments, track: recovery}
tasks:
  shirt: {instances: [shirt_09, shirt_10]}
  skirt: {instances: [skirt_09, skirt_10]}
  pants: {instances: [pants_09, pants_10]}
  towel: {instances: [towel_09, towel_10]}
trials: 30
latency_ms: 200
