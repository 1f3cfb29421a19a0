"""Parses a shell command and simulates it. What each program does is in ../programs.

parser.py and scanner.py turn the text into the tree of syntax.py. Start at run.py, which walks
that tree. readers.py answers the quicker question of whether a command can write at all.
"""
