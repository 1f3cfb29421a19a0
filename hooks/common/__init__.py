"""What Claude Code and Codex share: hooks that are commands, with JSON in and JSON out.

hooks/launch.py loads no more than an event needs. relevance.py tells whether it matters at all,
shortcut.py lets an ordinary tool call through, and answers.py answers the rest.
"""
