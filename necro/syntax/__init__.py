"""Reads tests and source as syntax, with one reader for each language. It runs nothing.

Start with base.py, which says what a reader gives. table.py picks the reader for a file.
"""
