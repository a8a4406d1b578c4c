"""Image operations that belong to no one model."""
