"""Simulates what each program does to files, given its arguments.

Start at program.py, for what a simulation is given and returns. table.py lists the programs.
"""
