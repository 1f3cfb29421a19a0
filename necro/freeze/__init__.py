"""Finds the tests, proposes necro.toml and builds the lock.

Start with build.py, which holds one freeze from start to end. propose/ works out what to freeze,
baseline.py runs it, support/ finds what the tests rest on, consent.py holds back an agent's
changes, and transaction.py stores the result.
"""
