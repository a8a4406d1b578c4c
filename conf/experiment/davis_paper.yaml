# @package _global_
# DAVIS with Jitén and Merialdo's recipe: 8-pixel blocks and a Viterbi vote of 50 trees.
defaults:
  - override /data: davis
  - override /feature: luv_dct
  - override /transform: none
  - override /model: dt_paper
  - override /decoder: viterbi
  - override /task: segment

feature:
  block: 8
  rescale: false
task:
  cutouts: ${videos}
