# @package _global_
# Find and name the segments of your table: data.path=FILE_OR_FOLDER.
defaults:
  - override /data: table
  - override /feature: raw
  - override /transform: standardise_context
  - override /model: hsmm
  - override /model/emission: tied
  - override /model/duration: negative_binomial
  - override /task: recognize

model:
  n_states: 2
  max_iter: 0
