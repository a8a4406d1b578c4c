# @package _global_
# DBAN on nine Weizmann actions, trained on three people and tested on the others.
defaults:
  - override /data: weizmann
  - override /split: rotations
  - override /feature: none
  - override /transform: none
  - override /model: dban
  - override /decoder: beam
  - override /task: classify

data:
  actions: [bend, jack, jump, pjump, run, side, walk, wave1, wave2]
split:
  people: 3
