"""Hermes's side of the plugin: what happens in a turn, and when."""
