"""`cargo test`, observed through a shim. Start with runner.py."""
