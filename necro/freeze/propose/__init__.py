"""Works out from a project's files what to freeze, and runs nothing.

Start with proposal.py. Each language has a module that finds its tests and their command.
trace.py follows a command through its scripts, and scope.py chooses its files and pins.
"""
