# dt_paper without training: the marked frames alone set the parameters.
defaults: [dt_paper, _self_]
iterations: 0
