"""Advisories: where they come from, which of them apply, and how that is reported."""
