"""What Claude Code and Codex share: hooks that are commands, with JSON in and JSON out.

hooks/launch.py asks relevance.py whether an event matters, and then has answers.py answer it.
"""
