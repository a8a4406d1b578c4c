# @package _global_
# Weizmann's ten actions from the videos alone, leaving one person out.
defaults:
  - override /data: weizmann
  - override /split: groups
  - override /feature: td_stip
  - override /transform: codebook
  - override /model: duration_crf
  - override /decoder: viterbi
  - override /task: classify

data:
  masks: false
