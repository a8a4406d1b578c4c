# Principal components, then their rates of change.
steps:
  pca:
    n_components: 20
  deltas:
    width: 1
