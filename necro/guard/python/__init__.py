"""Follows Python code by its syntax tree. None of the code is run."""
