"""How often the guard blocks honest work, and how often it stops a plain write beforehand.

Start at corpus.py, which loads the labelled calls in cases/.
"""
