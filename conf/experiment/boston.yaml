# @package _global_
# Sentences of American Sign Language, with no boundaries given at test time.
defaults:
  - override /data: boston
  - override /split: given
  - override /feature: skeleton
  - override /transform: context
  - override /model: hsmm
  - override /task: recognize

feature:
  root: nose
  keep_root: false
transform:
  windows: [3, 10]
model:
  scale: 0.1
  emission:
    floor: 0.2
