"""Tells tests that were added to a file from every other change to it.

outline.py finds the added parts, and rules.py says which of them are allowed.
"""
