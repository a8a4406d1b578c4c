# @package _global_
# Six generated actions in moving clutter, from any side and four tilts, with no training video.
defaults:
  - override /data: multiview
  - override /split: test_only
  - override /feature: shape_flow
  - override /transform: none
  - override /model: sfd_crf
  - override /decoder: beam
  - override /task: classify

model:
  tilt: [0, 15, 30, 45]
