# @package _global_
# DAVIS: follow the object of each clip's first mask.
defaults:
  - override /data: davis
  - override /feature: luv_dct
  - override /transform: none
  - override /model: dt_hmm
  - override /decoder: posterior
  - override /task: segment

task:
  cutouts: ${videos}
