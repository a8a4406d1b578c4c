"""Problems and the kernels that solve them. Nothing here knows a model."""
