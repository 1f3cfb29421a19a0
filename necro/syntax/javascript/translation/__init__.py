"""Puts JavaScript and TypeScript into the nodes of Python's syntax tree, roughly.

So syntax/facts needs only one way to read a branch, a table or an assertion. Start with
statements.py. What has no bearing on those facts, such as types, is left out.
"""
