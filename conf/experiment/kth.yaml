# @package _global_
# KTH's six actions from the videos alone, with the authors' split.
defaults:
  - override /data: kth
  - override /split: given
  - override /feature: td_stip
  - override /transform: codebook
  - override /model: duration_crf
  - override /decoder: viterbi
  - override /task: classify
