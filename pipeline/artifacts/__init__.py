"""The files that users keep: checksums, dist/, a release and a bundle."""
