"""Reading and writing: one reader per format."""
