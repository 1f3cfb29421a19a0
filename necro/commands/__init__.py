"""One file for each command. Its `run` returns a record, which report/ turns into text or JSON.

Start with context.py, which every command is given, and then check.py.
"""
