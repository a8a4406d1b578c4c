# Gaussians that share one covariance matrix over all labels, for many correlated columns.
defaults:
  - gaussian
  - _self_

covariance: tied
floor: 0.3
