# @package _global_
# 95 Auslan signs, with a channel per glove; days 1 to 6 train, days 7 to 9 test.
defaults:
  - override /data: auslan
  - override /split: given
  - override /feature: raw
  - override /transform: deltas
  - override /model: pahmm
  - override /decoder: viterbi
  - override /task: classify

model:
  emission:
    floor: 0.5  # the gloves' readings drift from day to day
