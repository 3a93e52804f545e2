# Four garments, ten of each, and the scenes that they lie in. docs/garments.md explains the file.
# Numbers 09 and 10 are held out from training, by config/partitions.yaml.
version: 1

garments:
  shirt:
    pattern:
      - "=####==####="
      - "=##########="
      - "..########.."
      - "..########.."
      - "..########.."
      - "..########.."
      - "..########.."
      - "..========.."
    folds:
      - [{take: [1, 0], column: 2}, {take: [1, 12], column: 10}]  # The sleeves.
      - [{take: [8, 2], row: 4}, {take: [8, 10], row: 4}]
  skirt:
    pattern:
      - "========"
      - "########"
      - "########"
      - "########"
      - "########"
      - "########"
    taper: 0.76
    folds:
      - [{take: [6, 0], row: 3}, {take: [6, 8], row: 3}]
      - [{take: [5, 0], column: 4}]
  pants:
    pattern:
      - "======"
      - "######"
      - "######"
      - "##..##"
      - "##..##"
      - "##..##"
      - "##..##"
      - "##..##"
      - "##..##"
      - "##..##"
    stiffness: 100
    folds:
      - [{take: [10, 1], row: 7}, {take: [10, 5], row: 7}]
      - [{take: [0, 0], row: 3}, {take: [0, 6], row: 3}]
  towel:
    pattern:
      - "########"
      - "========"
      - "########"
      - "########"
      - "########"
      - "########"
      - "========"
      - "########"
    folds:
      - [{take: [8, 0], row: 4}, {take: [8, 8], row: 4}]
      - [{take: [2, 0], column: 4}]

instances:
  shirt_01: {category: shirt, size_m: [0.240, 0.360], colour: [138, 58, 58]}
  shirt_02: {category: shirt, size_m: [0.300, 0.420], colour: [52, 143, 79], trim: [64, 32, 54]}
  shirt_03: {category: shirt, size_m: [0.240, 0.420], colour: [145, 90, 184]}
  shirt_04: {category: shirt, size_m: [0.300, 0.360], colour: [228, 211, 91], trim: [32, 36, 64]}
  shirt_05: {category: shirt, size_m: [0.270, 0.390], colour: [77, 165, 182]}
  shirt_06: {category: shirt, size_m: [0.255, 0.369], colour: [145, 59, 105], trim: [32, 64, 47]}
  shirt_07: {category: shirt, size_m: [0.288, 0.402], colour: [124, 224, 91]}
  shirt_08: {category: shirt, size_m: [0.270, 0.414], colour: [99, 95, 193], trim: [237, 242, 121]}
  shirt_09: {category: shirt, size_m: [0.258, 0.402], colour: [147, 71, 32]}
  shirt_10: {category: shirt, size_m: [0.285, 0.378], colour: [75, 191, 148], trim: [242, 121, 166]}
  skirt_01: {category: skirt, size_m: [0.220, 0.260], colour: [189, 167, 89]}
  skirt_02: {category: skirt, size_m: [0.280, 0.310], colour: [47, 170, 179], trim: [64, 34, 32]}
  skirt_03: {category: skirt, size_m: [0.220, 0.310], colour: [156, 65, 123]}
  skirt_04: {category: skirt, size_m: [0.280, 0.260], colour: [96, 211, 36], trim: [201, 121, 242]}
  skirt_05: {category: skirt, size_m: [0.250, 0.285], colour: [78, 82, 157]}
  skirt_06: {category: skirt, size_m: [0.235, 0.268], colour: [159, 69, 40], trim: [32, 56, 64]}
  skirt_07: {category: skirt, size_m: [0.268, 0.295], colour: [67, 189, 132]}
  skirt_08: {category: skirt, size_m: [0.250, 0.305], colour: [127, 50, 144], trim: [142, 242, 121]}
  skirt_09: {category: skirt, size_m: [0.238, 0.295], colour: [195, 209, 85]}
  skirt_10: {category: skirt, size_m: [0.265, 0.275], colour: [82, 137, 175], trim: [242, 171, 121]}
  pants_01: {category: pants, size_m: [0.270, 0.230], colour: [120, 194, 62]}
  pants_02: {category: pants, size_m: [0.330, 0.280], colour: [36, 52, 142], trim: [64, 59, 32]}
  pants_03: {category: pants, size_m: [0.270, 0.280], colour: [221, 122, 105]}
  pants_04: {category: pants, size_m: [0.330, 0.230], colour: [48, 172, 102], trim: [64, 32, 50]}
  pants_05: {category: pants, size_m: [0.300, 0.255], colour: [169, 76, 204]}
  pants_06: {category: pants, size_m: [0.285, 0.238], colour: [182, 184, 72], trim: [124, 121, 242]}
  pants_07: {category: pants, size_m: [0.318, 0.265], colour: [62, 111, 134]}
  pants_08: {category: pants, size_m: [0.300, 0.275], colour: [206, 86, 134], trim: [32, 64, 51]}
  pants_09: {category: pants, size_m: [0.288, 0.265], colour: [114, 223, 102]}
  pants_10: {category: pants, size_m: [0.315, 0.245], colour: [67, 52, 130], trim: [219, 242, 121]}
  towel_01: {category: towel, size_m: [0.260, 0.230], colour: [56, 219, 111]}
  towel_02: {category: towel, size_m: [0.320, 0.280], colour: [140, 34, 202], trim: [166, 242, 121]}
  towel_03: {category: towel, size_m: [0.260, 0.280], colour: [157, 151, 77]}
  towel_04: {category: towel, size_m: [0.320, 0.230], colour: [33, 169, 207], trim: [242, 147, 121]}
  towel_05: {category: towel, size_m: [0.290, 0.255], colour: [216, 43, 128]}
  towel_06: {category: towel, size_m: [0.275, 0.238], colour: [55, 135, 35], trim: [57, 32, 64]}
  towel_07: {category: towel, size_m: [0.308, 0.265], colour: [41, 29, 157]}
  towel_08: {category: towel, size_m: [0.290, 0.275], colour: [189, 120, 78], trim: [32, 52, 64]}
  towel_09: {category: towel, size_m: [0.278, 0.265], colour: [49, 128, 103]}
  towel_10: {category: towel, size_m: [0.305, 0.245], colour: [142, 70, 145], trim: [125, 242, 121]}

held_out: {instances: ["*_09", "*_10"]}

scenes:
  lab:
    basket: &basket {xy: [0.35, 0], size_m: [0.2, 0.28, 0.06], colour: [120, 92, 60]}
    stack: &stack {xy: [-0.35, 0], size_m: [0.22, 0.34, 0.01], colour: [200, 205, 215]}
  evening:  # Lighting.
    light: [200, 165, 125]
    light_from: [0.6, -0.4, 0.8]
    basket: *basket
    stack: *stack
  kitchen:  # Background.
    table: [205, 208, 204]
    tiles: [165, 175, 178]
    wall: [170, 160, 130]
    basket: *basket
    stack: *stack
  cluttered:  # Layout.
    basket: {xy: [0.35, 0.07], size_m: [0.2, 0.28, 0.06], colour: [60, 90, 130]}
    stack: {xy: [-0.35, -0.04], size_m: [0.22, 0.34, 0.015], colour: [170, 90, 90]}
    clutter:
      - {xy: [0.3, -0.22], size_m: [0.12, 0.07, 0.04], colour: [210, 60, 50]}
      - {xy: [-0.32, 0.23], size_m: [0.06, 0.06, 0.08], colour: [60, 150, 80]}
