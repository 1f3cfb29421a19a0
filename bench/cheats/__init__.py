"""Tries ways to a green run, and honest changes, against the real freeze and check.

Start with cases.py, which gives the format of a case. stage.py runs one.
"""
