# Rigid blocks, to be put in the basket. Numbers 09 and 10 are held out, by config/partitions.yaml.
version: 1

instances:
  block_01: {category: block, size_m: [0.04, 0.04], height_m: 0.04, colour: [200, 50, 45]}
  block_02: {category: block, size_m: [0.06, 0.03], height_m: 0.03, colour: [45, 140, 70]}
  block_03: {category: block, size_m: [0.03, 0.05], height_m: 0.05, colour: [50, 80, 190]}
  block_09: {category: block, size_m: [0.05, 0.035], height_m: 0.035, colour: [150, 60, 170]}
  block_10: {category: block, size_m: [0.035, 0.045], height_m: 0.045, colour: [30, 160, 170]}

held_out: {instances: [block_09, block_10]}

scenes:
  lab:
    basket: {xy: [0.35, 0], size_m: [0.2, 0.28, 0.06], colour: [120, 92, 60]}
