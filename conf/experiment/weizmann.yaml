# @package _global_
# Weizmann's ten actions from given silhouettes, leaving one person out.
defaults:
  - override /data: weizmann
  - override /split: groups
  - override /feature: silhouette
  - override /transform: pca_deltas
  - override /model: hmm

model:
  n_states: 8
  topology: ergodic  # a clip may start anywhere in a cycle
  max_iter: 5
  emission:
    covariance: tied
