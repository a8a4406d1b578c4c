# @package _global_
# 16 pen shapes, randomly turned and scaled, by unseen writers.
defaults:
  - override /data: unistrokes
  - override /split: given
  - override /feature: curvature
  - override /transform: none
  - override /model: dtw

feature:
  unlabelled: [position, scale, rotation, speed]

model:
  max_frames: 32
