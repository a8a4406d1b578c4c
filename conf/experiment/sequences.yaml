# @package _global_
# Classify the sequences of your table: data.path=FILE_OR_FOLDER.
defaults:
  - override /data: table
  - override /feature: raw
  - override /transform: deltas
  - override /model: hmm
