"""Finds source that was written for the tests and not for the task. It runs nothing.

Start with run.py. answers.py and signs.py hold the rules.
"""
