"""A real API server on loopback, for `check --cluster`, and a client for it."""
