# From the basket to the stack, on held-out garments.
version: 1
name: sim_whole_episode
cell: sim_laundry
policies:
  oracle: oracle
tasks:
  shirt: {instances: [shirt_09, shirt_10]}
  skirt: {instances: [skirt_09, skirt_10]}
  pants: {instances: [pants_09, pants_10]}
  towel: {instances: [towel_09, towel_10]}
trials: 30
