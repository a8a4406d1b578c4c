# @package _global_
# Find the actions in each Weizmann person's clips, joined end to end.
defaults:
  - override /data: weizmann_continuous
  - override /split: groups
  - override /feature: td_stip
  - override /transform: codebook
  - override /model: duration_crf
  - override /decoder: viterbi
  - override /task: recognize
