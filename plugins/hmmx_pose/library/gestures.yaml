# Arm signals, timed for 25 frames a second. Each begins and ends with the arms down.
halt:  # one arm straight up
  cyclic: true
  start: &rest {rotate: {left_arm: {outward: 6}, right_arm: {outward: 6}}}
  primitives:
    - {frames: 12, rotate: {right_arm: {outward: 170}}}
    - pause: 8
    - {frames: 12, rotate: {right_arm: {outward: -170}}}

point:  # one arm out to the side
  cyclic: true
  start: *rest
  primitives:
    - {frames: 10, rotate: {right_arm: {outward: 85}}}
    - pause: 12
    - {frames: 10, rotate: {right_arm: {outward: -85}}}

attention:  # one raised forearm waves
  cyclic: true
  start: *rest
  primitives:
    - {frames: 10, rotate: {right_arm: {outward: 85}, right_forearm: {outward: 90}}}
    - {frames: 6, rotate: {right_forearm: {outward: -45}}}
    - {frames: 6, rotate: {right_forearm: {outward: 45}}}
    - {frames: 10, rotate: {right_arm: {outward: -85}, right_forearm: {outward: -90}}}

hurry:  # one fist pumps up and down
  cyclic: true
  start: *rest
  primitives:
    - {frames: 9, rotate: {right_arm: {outward: 90}, right_forearm: {outward: 85}}}
    - {frames: 6, rotate: {right_arm: {outward: 70}, right_forearm: {outward: -70}}}
    - {frames: 6, rotate: {right_arm: {outward: -70}, right_forearm: {outward: 70}}}
    - {frames: 9, rotate: {right_arm: {outward: -90}, right_forearm: {outward: -85}}}

cover:  # one hand on the head
  cyclic: true
  start: *rest
  primitives:
    - {frames: 12, rotate: {right_arm: {outward: 125}, right_forearm: {outward: 115}}}
    - pause: 8
    - {frames: 12, rotate: {right_arm: {outward: -125}, right_forearm: {outward: -115}}}

line:  # both arms out
  cyclic: true
  start: *rest
  primitives:
    - {frames: 10, rotate: {right_arm: {outward: 85}, left_arm: {outward: 85}}}
    - pause: 12
    - {frames: 10, rotate: {right_arm: {outward: -85}, left_arm: {outward: -85}}}

vee:  # both arms up at a slant
  cyclic: true
  start: *rest
  primitives:
    - {frames: 12, rotate: {right_arm: {outward: 135}, left_arm: {outward: 135}}}
    - pause: 8
    - {frames: 12, rotate: {right_arm: {outward: -135}, left_arm: {outward: -135}}}

wedge:  # both arms down at a slant
  cyclic: true
  start: *rest
  primitives:
    - {frames: 8, rotate: {right_arm: {outward: 42}, left_arm: {outward: 42}}}
    - pause: 14
    - {frames: 8, rotate: {right_arm: {outward: -42}, left_arm: {outward: -42}}}

echelon:  # one arm up at a slant, the other down
  cyclic: true
  start: *rest
  primitives:
    - {frames: 12, rotate: {right_arm: {outward: 135}, left_arm: {outward: 42}}}
    - pause: 8
    - {frames: 12, rotate: {right_arm: {outward: -135}, left_arm: {outward: -42}}}

close_up:  # both hands meet over the head
  cyclic: true
  start: *rest
  primitives:
    - {frames: 14, rotate: {right_arm: {outward: 150}, right_forearm: {outward: 55}, left_arm: {outward: 150}, left_forearm: {outward: 55}}}
    - pause: 4
    - {frames: 14, rotate: {right_arm: {outward: -150}, right_forearm: {outward: -55}, left_arm: {outward: -150}, left_forearm: {outward: -55}}}

open_up:  # both forearms raised
  cyclic: true
  start: *rest
  primitives:
    - {frames: 11, rotate: {right_arm: {outward: 85}, right_forearm: {outward: 90}, left_arm: {outward: 85}, left_forearm: {outward: 90}}}
    - pause: 10
    - {frames: 11, rotate: {right_arm: {outward: -85}, right_forearm: {outward: -90}, left_arm: {outward: -85}, left_forearm: {outward: -90}}}

wheel:  # one arm up, the other out
  cyclic: true
  start: *rest
  primitives:
    - {frames: 12, rotate: {right_arm: {outward: 170}, left_arm: {outward: 85}}}
    - pause: 8
    - {frames: 12, rotate: {right_arm: {outward: -170}, left_arm: {outward: -85}}}
