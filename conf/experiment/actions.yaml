# @package _global_
# Classify your clips, kept as LABEL/clip: data.path=FOLDER.
defaults:
  - override /data: videos
  - override /feature: silhouette
  - override /transform: pca_deltas
  - override /model: hmm
