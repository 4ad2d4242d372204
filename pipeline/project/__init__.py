"""A project: its recipe, its lock, its source and its patches."""
