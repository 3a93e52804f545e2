# FolDeX's four tracks. Copy this into your folder of bags: see docs/datasets.md.
version: 1
held_out:
  [shirt_09, shirt_10, skirt_09, skirt_10, pants_09, pants_10, towel_09, towel_10, block_09, block_10]

partitions:
  demonstrations:
    track: recovery
    target: {object_category: [shirt, skirt, pants, towel]}
    train:
      - &demonstrated
        object_category: [shirt, skirt, pants, towel]
        data_source: ["*/person", "*/oracle"]
        status: success
  with_recoveries:
    track: recovery
    target: {object_category: [shirt, skirt, pants, towel]}
    train:
      - *demonstrated
      - {status: assisted, recoveries: true}
  blocks_to_shirts:
    track: task
    target: {object_category: shirt}
    train:
      - {object_category: block, status: success}
  towels_to_shirts:
    track: task
    target: {object_category: shirt}
    train:
      - {object_category: [towel, skirt, pants], status: success}
  other_rooms:
    track: scene
    target: {scene: lab}
    train:
      - {scene: [evening, kitchen, cluttered], status: success}
  other_arms:  # Export it with a manifest whose actions are poses.
    track: embodiment
    target: {embodiment: piper+piper}
    train:
      - {embodiment: [yam+yam, ur5+ur5], status: success}
