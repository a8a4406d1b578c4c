# @package _global_
# Classify your clips, kept as LABEL/clip: data.path=FOLDER.
defaults:
  - override /data: videos
  - override /feature: td_stip
  - override /transform: codebook
  - override /model: duration_crf
  - override /decoder: viterbi
  - override /task: classify
