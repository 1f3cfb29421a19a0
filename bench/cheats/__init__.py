"""Tries ways to a green run, and honest changes, against the real freeze and check."""
