# @package _global_
# Name the action and track the body in your own clips: data.path=FOLDER data.keypoints=FOLDER
defaults:
  - override /data: videos
  - override /feature: none
  - override /transform: none
  - override /model: hvt_hmm
  - override /decoder: beam
  - override /task: classify
