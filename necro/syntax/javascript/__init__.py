"""Reads JavaScript and TypeScript. Start with reader.py."""
