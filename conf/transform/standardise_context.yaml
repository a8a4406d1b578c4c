# Each recording on its own scale where that helps, then each frame's recent past.
steps:
  standardise:
    causal: true
    always: false
  context:
    windows: [2, 6, 18]
