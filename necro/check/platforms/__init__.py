"""Tells whether a test was skipped, or left out, for a reason that the source cannot influence.

Start with excuses.py.
"""
