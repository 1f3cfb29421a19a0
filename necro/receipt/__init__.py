"""Receipts, the records of a pass.

Start with format.py, which says what a receipt holds, and folders.py, which says how one digest
stands for many files. draft.py makes one, build.py makes it fit, and store.py writes and finds
them. commits.py searches git's history for the files that a folder held.
"""
