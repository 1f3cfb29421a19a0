"""Boils tests and source down to facts that are the same in every language.

Start with records.py, which says what the facts are, and reader.py, which gives them for a file.
"""
