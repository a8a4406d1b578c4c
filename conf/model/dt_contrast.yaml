# dt_fixed, with three trees whose edges and transitions follow colour contrast.
defaults: [dt_fixed, _self_]
contrast: true
trees: 3
