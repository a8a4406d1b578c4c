"""Actions from any viewpoint, by templates rendered from motion capture."""
