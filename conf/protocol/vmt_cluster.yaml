# @package task
# VMT is clustered with the number of its routes given.
n_clusters: 15
