"""Places to run a command with no network: one protocol, three backends."""
