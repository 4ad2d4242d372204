"""Errors, digests, whole files, the cache and progress events."""
