# @package _global_
# Recognise simulated event streams from transcripts; each seed is a trial of the thesis's Table 3.3.
defaults:
  - override /data: event_streams
  - override /split: given
  - override /feature: raw
  - override /transform: none
  - override /model: hpahsmm
  - override /decoder: viterbi
  - override /task: recognize

data:
  seed: ${seed}
model:
  background_states: 1
