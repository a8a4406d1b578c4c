# Each recording on its own scale where that helps, then each frame's recent past.
steps:
  standardise:
    causal: false
  context:
    windows: [2, 6, 18]
