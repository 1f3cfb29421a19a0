"""Runs the contracts and judges them.

Start with run.py, the one path that the gate, `check` and `verify` take. rules.py lists the rules
of a pass, launch.py starts a command, and verify.py re-checks a receipt.
"""
