"""Pins the settings of linters and type checkers. Start at table.py, which says where they look."""
