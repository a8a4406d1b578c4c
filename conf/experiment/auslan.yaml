# @package _global_
# 95 Auslan signs from two gloves; days 1 to 6 train, days 7 to 9 test.
defaults:
  - override /data: auslan
  - override /split: given
  - override /feature: raw
  - override /transform: deltas
  - override /model: hmm
