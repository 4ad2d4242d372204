"""Keys, Sigstore signatures, and the in-toto statements that are signed."""
