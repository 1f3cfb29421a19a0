"""Compares the frozen files with the lock, shows how they differ, and puts them back.

Start with drift.py, which compares what scan.py reads with the lock.
"""
