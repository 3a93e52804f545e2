# The moving tasks' objects, and their four families of scenes. Numbers 09 and 10 are held out.
version: 1

instances:
  cube_01: {category: cube, size_m: [0.040, 0.040], height_m: 0.040, colour: [205, 50, 45]}
  cube_02: {category: cube, size_m: [0.034, 0.034], height_m: 0.034, colour: [50, 165, 75]}
  cube_03: {category: cube, size_m: [0.045, 0.040], height_m: 0.032, colour: [235, 195, 45]}
  cube_04: {category: cube, size_m: [0.036, 0.036], height_m: 0.046, colour: [45, 95, 220]}
  cube_05: {category: cube, size_m: [0.042, 0.034], height_m: 0.038, colour: [240, 125, 35]}
  cube_06: {category: cube, size_m: [0.038, 0.038], height_m: 0.030, colour: [40, 180, 190]}
  cube_09: {category: cube, size_m: [0.050, 0.046], height_m: 0.044, colour: [150, 65, 180]}
  cube_10: {category: cube, size_m: [0.030, 0.028], height_m: 0.030, colour: [235, 235, 228]}
  can_01: {category: can, shape: cylinder, size_m: [0.040, 0.040], height_m: 0.050, colour: [215, 60, 70]}
  can_02: {category: can, shape: cylinder, size_m: [0.046, 0.046], height_m: 0.042, colour: [60, 120, 215]}
  can_03: {category: can, shape: cylinder, size_m: [0.036, 0.036], height_m: 0.046, colour: [125, 195, 55]}
  can_04: {category: can, shape: cylinder, size_m: [0.043, 0.043], height_m: 0.054, colour: [240, 165, 45]}
  can_09: {category: can, shape: cylinder, size_m: [0.051, 0.051], height_m: 0.058, colour: [235, 130, 190]}
  can_10: {category: can, shape: cylinder, size_m: [0.032, 0.032], height_m: 0.038, colour: [125, 85, 55]}
  ball_01: {category: ball, shape: ball, size_m: [0.034, 0.034], height_m: 0.034, colour: [225, 60, 50]}
  ball_02: {category: ball, shape: ball, size_m: [0.038, 0.038], height_m: 0.038, colour: [205, 225, 50]}
  ball_03: {category: ball, shape: ball, size_m: [0.032, 0.032], height_m: 0.032, colour: [50, 110, 225]}
  ball_04: {category: ball, shape: ball, size_m: [0.036, 0.036], height_m: 0.036, colour: [245, 135, 35]}
  ball_09: {category: ball, shape: ball, size_m: [0.042, 0.042], height_m: 0.042, colour: [160, 70, 190]}
  ball_10: {category: ball, shape: ball, size_m: [0.028, 0.028], height_m: 0.028, colour: [240, 240, 235]}
  bar_01: {category: bar, size_m: [0.080, 0.028], height_m: 0.028, colour: [205, 55, 55]}
  bar_02: {category: bar, size_m: [0.070, 0.032], height_m: 0.026, colour: [55, 160, 85]}
  bar_03: {category: bar, size_m: [0.090, 0.025], height_m: 0.025, colour: [50, 90, 205]}
  bar_04: {category: bar, size_m: [0.075, 0.030], height_m: 0.034, colour: [235, 180, 45]}
  bar_09: {category: bar, size_m: [0.100, 0.034], height_m: 0.030, colour: [155, 70, 175]}
  bar_10: {category: bar, size_m: [0.062, 0.022], height_m: 0.022, colour: [130, 90, 60]}
  puck_01: {category: puck, shape: cylinder, size_m: [0.050, 0.050], height_m: 0.022, colour: [200, 45, 50]}
  puck_02: {category: puck, shape: cylinder, size_m: [0.056, 0.056], height_m: 0.020, colour: [40, 80, 190]}
  puck_03: {category: puck, shape: cylinder, size_m: [0.046, 0.046], height_m: 0.026, colour: [45, 150, 80]}
  puck_04: {category: puck, shape: cylinder, size_m: [0.053, 0.053], height_m: 0.024, colour: [240, 140, 30]}
  puck_09: {category: puck, shape: cylinder, size_m: [0.061, 0.061], height_m: 0.028, colour: [150, 70, 170]}
  puck_10: {category: puck, shape: cylinder, size_m: [0.041, 0.041], height_m: 0.018, colour: [35, 35, 40]}

held_out: {instances: ["*_09", "*_10"]}

scenes:
  conveyor:
    table: [158, 163, 168]
    wall: [84, 92, 104]
    clutter:
      - {xy: [-0.5, 0.36], size_m: [0.14, 0.18, 0.12], colour: [178, 140, 92]}
      - {xy: [-0.52, -0.34], size_m: [0.1, 0.2, 0.2], colour: [205, 175, 50]}
  circular:
    table: [112, 124, 140]
    wall: [52, 56, 66]
    clutter:
      - {xy: [-0.52, -0.33], size_m: [0.12, 0.12, 0.1], colour: [200, 200, 205]}
  home:
    table: [200, 168, 124]
    wall: [214, 204, 186]
    clutter:
      - {xy: [-0.48, 0.36], size_m: [0.16, 0.22, 0.03], colour: [140, 55, 60]}
      - {xy: [-0.5, -0.35], size_m: [0.07, 0.07, 0.15], colour: [90, 145, 110]}
  partner:
    table: [206, 208, 200]
    wall: [120, 135, 150]
