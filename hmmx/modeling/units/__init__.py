"""A unit is the model of one label: levels of states over blocks with a chain per channel.

Units are joined into networks and trained together. The `HMM` estimator has an E-step of its own,
since one plain chain allows kernels that are several times as fast.
"""
