"""The `HMM` estimator: one chain, for use as a library."""
