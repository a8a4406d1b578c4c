# @package _global_
# Masks for your video at data.path, from the one at data.mask.
defaults:
  - override /data: masked_video
  - override /feature: luv_dct
  - override /transform: none
  - override /model: dt_hmm
  - override /decoder: posterior
  - override /task: segment

task:
  cutouts: ${videos}
