"""Finds what the tests rest on outside the test folders, going by what they import and open.

Start with find.py. modules.py decides on code, and data.py on every other file.
"""
