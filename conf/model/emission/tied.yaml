# Gaussians that share one covariance matrix over all labels, for many correlated columns.
defaults:
  - gaussian
  - _self_

covariance: tied
shrinkage: 0.3
floor: 0.01
