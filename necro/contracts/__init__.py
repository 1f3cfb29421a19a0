"""The records that everything else works on: necro.toml, the lock, changes and results.

Start with config.py, which reads necro.toml, and then lock.py.
"""
