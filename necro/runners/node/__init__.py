"""The JavaScript runners, observed by the probe in ../probes/node. Start with runner.py."""
