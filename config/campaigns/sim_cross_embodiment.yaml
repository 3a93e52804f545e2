# The cross-embodiment track. `towel` was trained only on Pipers, and commands tool poses.
version: 1
name: sim_cross_embodiment
cell: sim_towel
policies:
  towel: {manifest: towel, track: embodiment}
tasks:
  towel: {instances: [sim_towel_30cm]}
scenes:
  piper: {}
  yam: {cell: sim_towel_yam}
  ur5: {cell: sim_towel_ur5}
trials: 30
