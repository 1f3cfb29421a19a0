"""Drives a real Hermes against a scripted model: no key, no network."""
