"""Finds the step that makes a build which the tests load. Start at trial.py."""
