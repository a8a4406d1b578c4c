"""From a config to a tracked run."""
