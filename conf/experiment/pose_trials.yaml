# @package _global_
# Pose tracking on generated video: hidden legs, a pole, a bag, other views, arm gestures.
defaults:
  - override /data: pose_trials
  - override /split: given
  - override /feature: none
  - override /transform: none
  - override /model: hvt_hmm
  - override /decoder: beam
  - override /task: classify
