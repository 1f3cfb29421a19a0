"""Works out from a project's files what to freeze, and runs nothing.

Start with proposal.py. Each language has a module that finds its tests and their command.
"""
