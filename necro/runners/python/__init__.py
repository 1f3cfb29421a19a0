"""pytest and unittest, observed by the probe in ../probes/python. Start with runner.py."""
