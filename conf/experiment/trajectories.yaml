# @package _global_
# Classify, cluster or screen your tracks: data.path=TABLE, TRACKER_FILE or VIDEO.
defaults:
  - override /data: tracks
  - override /split: auto
  - override /feature: curvature
  - override /transform: none
  - override /model: dtw

model:
  max_frames: 32
