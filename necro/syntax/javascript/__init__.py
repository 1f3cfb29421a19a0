"""Reads JavaScript and TypeScript. Start with reader.py.

scanner.py turns text into the tokens of tokens.py, and statements.py splits them.
"""
