# @package _global_
# Classify simulated events of two coupled agents; each seed is a trial of the thesis's Table 3.1.
defaults:
  - override /data: coupled_events
  - override /split: given
  - override /feature: raw
  - override /transform: none
  - override /model: chsmm
  - override /decoder: posterior  # by likelihood, as in the thesis
  - override /task: classify

data:
  seed: ${seed}
model:
  topology: ergodic
