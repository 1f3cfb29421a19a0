"""Turns records into text or JSON, for the user or an agent to read. It decides nothing.

Start with check.py. Messages are built from the phrases in phrases.py, and whatever comes from a
project passes through text.py.
"""
