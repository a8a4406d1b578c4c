# dt_flow, a frame at a time and near where the objects were.
defaults: [dt_flow, _self_]
track: true
window: 1
components: 4
