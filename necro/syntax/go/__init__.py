"""Reads Go. Start with reader.py."""
