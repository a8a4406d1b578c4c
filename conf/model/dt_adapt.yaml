# dt_motion, with emissions that adapt: dt_hmm but for its refined outlines.
defaults: [dt_motion, _self_]
adapt: true
