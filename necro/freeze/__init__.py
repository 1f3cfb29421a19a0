"""Finds the tests, proposes necro.toml and builds the lock."""
