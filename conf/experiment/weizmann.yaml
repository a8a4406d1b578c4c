# @package _global_
# Weizmann's ten actions from given silhouettes, leaving one person out.
defaults:
  - override /data: weizmann
  - override /split: groups
  - override /feature: silhouette
  - override /transform: pca_deltas
  - override /model: hmm
