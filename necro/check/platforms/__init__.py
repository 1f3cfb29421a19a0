"""Tells whether a test was skipped, or left out, for a reason that the source cannot influence.

Start with excuses.py. Each language has a module that forecasts what this platform runs, from the
frozen files alone.
"""
