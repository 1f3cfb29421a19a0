"""What this machine remembers about a project: approvals, copies of frozen files, history.

Start with project.py, which finds a project and its data. trust.py decides which lock may run.
"""
