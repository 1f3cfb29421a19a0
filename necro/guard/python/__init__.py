"""Simulates Python code from its syntax tree. None of the code is run.

Start at statements.py. expressions.py works out values, and calls on library.py for functions
that touch files and on pure.py for those that do not.
"""
