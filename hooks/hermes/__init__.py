"""Translates Hermes's hooks into the events of necro/turn/, and the answers back.

Start with plugin.py, which registers the hooks, and callbacks.py, which receives them.
"""
