"""Predicts what a tool call would write, and blocks it if that is frozen. The call is never run.

Start at predict.py, which simulates a call from calls.py on the disk of disk.py and returns its
effects. policy.py then holds those against the lock. shell/, programs/ and python/ do the
simulating. Whatever is in doubt is let through, as the scan after the call still finds the drift.
"""
