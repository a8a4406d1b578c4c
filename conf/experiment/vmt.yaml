# @package _global_
# 1,500 vehicle tracks on 15 routes; task=cluster and task=detect follow their protocols.
defaults:
  - override /data: vmt
  - override /split: leave_one_out
  - override /feature: curvature
  - override /transform: none
  - override /model: dtw

model:
  max_frames: 32
