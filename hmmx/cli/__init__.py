"""The `hmmx` command."""
