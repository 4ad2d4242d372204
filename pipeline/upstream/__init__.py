"""Kubernetes' own workspace and build, from nothing but the module proxy."""
