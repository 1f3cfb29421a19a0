"""Reads Python. Start with reader.py."""
