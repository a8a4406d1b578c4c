# @package _global_
# Five phases of gesture in unsegmented recordings, leaving one person out.
defaults:
  - override /data: gesture_phase
  - override /split: groups
  - override /feature: raw
  - override /transform: standardise_context
  - override /model: hsmm
  - override /model/emission: tied
  - override /model/duration: negative_binomial
  - override /task: recognize

transform:
  steps:
    standardise:
      causal: false
model:
  n_states: 2
  max_iter: 0
  scale: 0.5
