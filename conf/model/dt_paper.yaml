# The dependency-tree HMM as published: Viterbi training, then a vote of 50 random trees.
defaults: [dt_hmm, _self_]
object_states: 2
background_states: 3
components: 5
window: 24
trees: 50
iterations: 10
contrast: false
flow: false
track: false
motion: false
adapt: false
refine: false
