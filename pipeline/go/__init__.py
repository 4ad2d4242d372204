"""Go's formats and protocols, its toolchain and its command."""
