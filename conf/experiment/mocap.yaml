# @package _global_
# Classify your clips by motion capture alone: data.path=FOLDER model.motions=FOLDER.
defaults:
  - override /data: videos
  - override /split: test_only
  - override /feature: shape_flow
  - override /transform: none
  - override /model: sfd_crf
  - override /decoder: beam
  - override /task: classify

model:
  motions: ???
