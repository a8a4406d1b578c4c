"""Emissions, topologies and training: the parts that models are made of."""
