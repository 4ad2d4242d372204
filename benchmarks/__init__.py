"""Each figure is a ratio, or a difference, between commands that take turns in one run."""
