"""Per-test evidence: one module for each runner, behind the Protocol in base.py."""
