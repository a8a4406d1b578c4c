"""Trajectories: invariant features and models that compare tracks."""
