# @package _global_
# HVT-HMM on nine Weizmann actions, online, from one training clip per action.
defaults:
  - override /data: weizmann
  - override /split: rotations
  - override /feature: none
  - override /transform: none
  - override /model: hvt_hmm
  - override /decoder: online
  - override /task: classify

data:
  actions: [bend, jack, jump, pjump, run, side, walk, wave1, wave2]
split:
  people: 1
