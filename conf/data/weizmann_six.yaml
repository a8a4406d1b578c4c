# The Weizmann videos of the six actions that every action method can take.
defaults: [weizmann, _self_]
masks: false
actions: [walk, run, jack, bend, wave1, wave2]
