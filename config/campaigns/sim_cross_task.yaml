# The cross-task track: from a rigid block, and from one garment, to another. Train on the partition
# `blocks_to_shirts` or `towels_to_shirts`, with each instruction in the manifest's vocabulary, and
# enter that policy here.
version: 1
name: sim_cross_task
cell: sim_shirt
policies:
  oracle: {manifest: oracle, track: task}
tasks:
  block: {instances: [block_09, block_10], cell: sim_blocks}
  towel: {instances: [towel_09, towel_10]}
  shirt: {instances: [shirt_09, shirt_10]}
trials: 10
