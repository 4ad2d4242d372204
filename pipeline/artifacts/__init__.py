"""The formats of what is released, and of what is said about it."""
