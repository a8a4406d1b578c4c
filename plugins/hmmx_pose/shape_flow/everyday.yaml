# The six actions of the thesis's chapter 5, timed for 25 frames a second.
sit_on_ground:
  primitives:
    - frames: 18
      rotate: {torso: {forward: 40}, left_leg: {forward: 90}, right_leg: {forward: 90}, left_arm: {forward: 50}, right_arm: {forward: 50}}
      flex: {left_knee: 120, right_knee: 120, left_elbow: 15, right_elbow: 15}
      move: {forward: -0.12}
    - frames: 14
      rotate: {torso: {forward: -25}, left_leg: {forward: 50}, right_leg: {forward: 50}, left_arm: {forward: -60}, right_arm: {forward: -60}}
      flex: {left_knee: -15, right_knee: -15}
      move: {forward: -0.16}
    - frames: 12
      rotate: {torso: {forward: -20}, left_leg: {forward: -25}, right_leg: {forward: -25}, left_arm: {forward: 30}, right_arm: {forward: 30}}
      flex: {left_knee: -55, right_knee: -55, left_elbow: 25, right_elbow: 25}

stand_from_ground:
  start:
    rotate: {torso: {forward: -5}, left_leg: {forward: 115}, right_leg: {forward: 115}, left_arm: {forward: 20}, right_arm: {forward: 20}}
    flex: {left_knee: 50, right_knee: 50, left_elbow: 40, right_elbow: 40}
  primitives:
    - frames: 12
      rotate: {torso: {forward: 25}, left_leg: {forward: 25}, right_leg: {forward: 25}, left_arm: {forward: -25}, right_arm: {forward: -25}}
      flex: {left_knee: 55, right_knee: 55, left_elbow: -25, right_elbow: -25}
    - frames: 14
      rotate: {torso: {forward: 30}, left_leg: {forward: -50}, right_leg: {forward: -50}, left_arm: {forward: 65}, right_arm: {forward: 65}}
      flex: {left_knee: 15, right_knee: 15}
      move: {forward: 0.16}
    - frames: 18
      rotate: {torso: {forward: -50}, left_leg: {forward: -90}, right_leg: {forward: -90}, left_arm: {forward: -60}, right_arm: {forward: -60}}
      flex: {left_knee: -120, right_knee: -120, left_elbow: -15, right_elbow: -15}
      move: {forward: 0.12}

sit_on_chair:
  primitives:
    - frames: 20
      rotate: {torso: {forward: 35}, left_leg: {forward: 80}, right_leg: {forward: 80}, left_arm: {forward: 35}, right_arm: {forward: 35}}
      flex: {left_knee: 90, right_knee: 90, left_elbow: 30, right_elbow: 30}
      move: {forward: -0.19}
    - frames: 12
      rotate: {torso: {forward: -35}, left_leg: {forward: 8}, right_leg: {forward: 8}, left_arm: {forward: -25}, right_arm: {forward: -25}}
      flex: {left_elbow: 25, right_elbow: 25}
      move: {forward: -0.03}

stand_from_chair:
  start:
    rotate: {left_leg: {forward: 88}, right_leg: {forward: 88}, left_arm: {forward: 10}, right_arm: {forward: 10}}
    flex: {left_knee: 90, right_knee: 90, left_elbow: 55, right_elbow: 55}
  primitives:
    - frames: 12
      rotate: {torso: {forward: 40}, left_leg: {forward: -8}, right_leg: {forward: -8}, left_arm: {forward: 25}, right_arm: {forward: 25}}
      flex: {left_elbow: -20, right_elbow: -20}
      move: {forward: 0.03}
    - frames: 18
      rotate: {torso: {forward: -40}, left_leg: {forward: -80}, right_leg: {forward: -80}, left_arm: {forward: -35}, right_arm: {forward: -35}}
      flex: {left_knee: -90, right_knee: -90, left_elbow: -35, right_elbow: -35}
      move: {forward: 0.19}

pick_up:
  primitives:
    - frames: 20
      rotate: {torso: {forward: 90}, left_leg: {forward: 50}, right_leg: {forward: 50}, left_arm: {forward: 55}, right_arm: {forward: 95}}
      flex: {left_knee: 65, right_knee: 65, left_elbow: 30}
      move: {forward: -0.12}
    - pause: 4
    - frames: 20
      rotate: {torso: {forward: -90}, left_leg: {forward: -50}, right_leg: {forward: -50}, left_arm: {forward: -55}, right_arm: {forward: -95}}
      flex: {left_knee: -65, right_knee: -65, left_elbow: -30}
      move: {forward: 0.12}

point:
  primitives:
    - {frames: 14, rotate: {right_arm: {forward: 85, turn: -20}}}
    - pause: 8
    - {frames: 14, rotate: {right_arm: {forward: -85, turn: 20}}}
