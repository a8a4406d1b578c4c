# @package task
# A model that cannot vote by distance would otherwise be trained 1,500 times.
shared_fits: 5
