# Whole-body actions, timed for 25 frames a second.
walk:
  cyclic: true
  start:
    rotate: {left_leg: {forward: 25}, right_leg: {forward: -15}, left_arm: {forward: -20}, right_arm: {forward: 20}}
    flex: {left_knee: 5, right_knee: 15, left_elbow: 15, right_elbow: 15}
  primitives:
    - frames: 7
      rotate: {left_leg: {forward: -25}, right_leg: {forward: 30}, left_arm: {forward: 20}, right_arm: {forward: -20}}
      flex: {right_knee: 40}
      move: {forward: 0.19}
    - frames: 7
      rotate: {left_leg: {forward: -15}, right_leg: {forward: 10}, left_arm: {forward: 20}, right_arm: {forward: -20}}
      flex: {left_knee: 10, right_knee: -50}
      move: {forward: 0.19}
    - frames: 7
      rotate: {right_leg: {forward: -25}, left_leg: {forward: 30}, right_arm: {forward: 20}, left_arm: {forward: -20}}
      flex: {left_knee: 40}
      move: {forward: 0.19}
    - frames: 7
      rotate: {right_leg: {forward: -15}, left_leg: {forward: 10}, right_arm: {forward: 20}, left_arm: {forward: -20}}
      flex: {right_knee: 10, left_knee: -50}
      move: {forward: 0.19}

run:
  cyclic: true
  start:
    rotate: {torso: {forward: 10}, left_leg: {forward: 40}, right_leg: {forward: -20}, left_arm: {forward: -35}, right_arm: {forward: 30}}
    flex: {left_knee: 30, right_knee: 50, left_elbow: 85, right_elbow: 85}
  primitives:
    - frames: 5
      rotate: {left_leg: {forward: -25}, right_leg: {forward: 35}, left_arm: {forward: 32}, right_arm: {forward: -33}}
      flex: {left_knee: 5, right_knee: 50}
      move: {forward: 0.27, up: -0.04}
    - frames: 5
      rotate: {left_leg: {forward: -35}, right_leg: {forward: 25}, left_arm: {forward: 33}, right_arm: {forward: -32}}
      flex: {left_knee: 15, right_knee: -70}
      move: {forward: 0.27, up: 0.04}
    - frames: 5
      rotate: {right_leg: {forward: -25}, left_leg: {forward: 35}, right_arm: {forward: 32}, left_arm: {forward: -33}}
      flex: {right_knee: 5, left_knee: 50}
      move: {forward: 0.27, up: -0.04}
    - frames: 5
      rotate: {right_leg: {forward: -35}, left_leg: {forward: 25}, right_arm: {forward: 33}, left_arm: {forward: -32}}
      flex: {right_knee: 15, left_knee: -70}
      move: {forward: 0.27, up: 0.04}

side:
  cyclic: true
  start:
    rotate: {left_arm: {outward: 10}, right_arm: {outward: 10}, left_leg: {outward: 22}, right_leg: {outward: 22}}
  primitives:
    - {frames: 8, rotate: {left_leg: {outward: -22}, right_leg: {outward: -22}}, move: {left: 0.24, up: 0.07}}
    - {frames: 8, rotate: {left_leg: {outward: 22}, right_leg: {outward: 22}}, move: {left: 0.24, up: -0.07}}

jump:
  cyclic: true
  start:
    rotate: {torso: {forward: 20}, left_leg: {forward: 35}, right_leg: {forward: 35}}
    flex: {left_knee: 60, right_knee: 60, left_elbow: 30, right_elbow: 30}
  primitives:
    - frames: 7
      rotate: {torso: {forward: -15}, left_leg: {forward: -30}, right_leg: {forward: -30}}
      flex: {left_knee: -45, right_knee: -45}
      move: {forward: 0.2, up: 0.08}
    - frames: 7
      rotate: {torso: {forward: 15}, left_leg: {forward: 30}, right_leg: {forward: 30}}
      flex: {left_knee: 45, right_knee: 45}
      move: {forward: 0.2, up: -0.08}

pjump:
  cyclic: true
  start:
    rotate: {left_leg: {forward: 25}, right_leg: {forward: 25}, left_arm: {outward: 8}, right_arm: {outward: 8}}
    flex: {left_knee: 50, right_knee: 50}
  primitives:
    - {frames: 7, rotate: {left_leg: {forward: -22}, right_leg: {forward: -22}}, flex: {left_knee: -45, right_knee: -45}, move: {up: 0.1}}
    - {frames: 7, rotate: {left_leg: {forward: 22}, right_leg: {forward: 22}}, flex: {left_knee: 45, right_knee: 45}, move: {up: -0.1}}

jack:
  cyclic: true
  start:
    rotate: {left_arm: {outward: 10}, right_arm: {outward: 10}}
  primitives:
    - {frames: 7, rotate: {left_arm: {outward: 75}, right_arm: {outward: 75}, left_leg: {outward: 10}, right_leg: {outward: 10}}, move: {up: 0.07}}
    - {frames: 7, rotate: {left_arm: {outward: 75}, right_arm: {outward: 75}, left_leg: {outward: 8}, right_leg: {outward: 8}}, move: {up: -0.07}}
    - {frames: 7, rotate: {left_arm: {outward: -75}, right_arm: {outward: -75}, left_leg: {outward: -8}, right_leg: {outward: -8}}, move: {up: 0.07}}
    - {frames: 7, rotate: {left_arm: {outward: -75}, right_arm: {outward: -75}, left_leg: {outward: -10}, right_leg: {outward: -10}}, move: {up: -0.07}}

bend:
  primitives:
    - pause: 5
    - frames: 20
      rotate: {torso: {forward: 95}, left_arm: {forward: 95}, right_arm: {forward: 110}, left_leg: {forward: 25}, right_leg: {forward: 25}}
      flex: {left_knee: 30, right_knee: 30}
    - pause: 5
    - frames: 20
      rotate: {torso: {forward: -95}, left_arm: {forward: -95}, right_arm: {forward: -110}, left_leg: {forward: -25}, right_leg: {forward: -25}}
      flex: {left_knee: -30, right_knee: -30}

wave1:
  cyclic: true
  start:
    rotate: {right_arm: {outward: 70}, right_forearm: {outward: 15}, left_arm: {outward: 6}}
  primitives:
    - {frames: 14, rotate: {right_arm: {outward: 80}, right_forearm: {outward: 40}}}
    - {frames: 14, rotate: {right_arm: {outward: -80}, right_forearm: {outward: -40}}}

wave2:
  cyclic: true
  start:
    rotate: {right_arm: {outward: 70}, right_forearm: {outward: 15}, left_arm: {outward: 70}, left_forearm: {outward: 15}}
  primitives:
    - {frames: 14, rotate: {right_arm: {outward: 80}, right_forearm: {outward: 40}, left_arm: {outward: 80}, left_forearm: {outward: 40}}}
    - {frames: 14, rotate: {right_arm: {outward: -80}, right_forearm: {outward: -40}, left_arm: {outward: -80}, left_forearm: {outward: -40}}}
