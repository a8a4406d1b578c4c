# @package _global_
# UTKinect's unsegmented skeleton recordings; odd against even people, both ways.
defaults:
  - override /data: utkinect
  - override /split: groups
  - override /feature: skeleton
  - override /transform: standardise_context
  - override /model: hsmm
  - override /model/emission: tied
  - override /model/duration: negative_binomial
  - override /task: recognize

split:
  n_folds: 2
feature:
  distances: [pelvis, head, left_elbow, right_elbow, left_hand, right_hand, left_ankle, right_ankle]
transform:
  steps:
    standardise:
      always: true
model:
  n_states: 3
  max_iter: 0
  background_states: 8
  scale: 0.08
