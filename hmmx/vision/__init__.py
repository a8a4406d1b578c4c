"""Image operations that several families need."""
