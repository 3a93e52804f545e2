# The cross-scene track. `garments` was trained only in `lab`.
version: 1
name: sim_cross_scene
cell: sim_shirt
policies:
  garments: {manifest: garments, track: scene}
tasks:
  shirt: {instances: [shirt_09, shirt_10]}
scenes:
  lab: {}
  evening: {note: Other lighting.}
  kitchen: {note: Another background.}
  cluttered: {note: Another layout.}
trials: 40
