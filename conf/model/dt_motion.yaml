# dt_track, with motion against the camera and remembered scenery.
defaults: [dt_track, _self_]
motion: true
