# dt_contrast, with temporal parents that follow the optical flow.
defaults: [dt_contrast, _self_]
flow: true
