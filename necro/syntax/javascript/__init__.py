"""Reads JavaScript and TypeScript. Start with reader.py.

scanner.py turns text into the tokens of tokens.py. statements.py, expressions.py and
declarations.py find shapes in those, and the other files answer one question each.
"""
