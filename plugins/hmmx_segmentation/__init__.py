"""Video segmentation with dependency-tree HMMs."""
