# @package _global_
# Eight classes of generated curves, turned and scaled, leaving one out.
defaults:
  - override /data: curves
  - override /split: leave_one_out
  - override /feature: curvature
  - override /transform: none
  - override /model: dtw

feature:
  unlabelled: [position, scale, rotation, speed]

model:
  max_frames: 32
