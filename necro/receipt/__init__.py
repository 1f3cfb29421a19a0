"""Receipts, the records of a pass.

Start with format.py, which says what a receipt holds. store.py writes and finds them.
"""
