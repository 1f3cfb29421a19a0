"""Codex: adapter.py has its tools and traps, and hooks.json the events that it sends us."""
