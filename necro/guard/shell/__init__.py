"""Reads a shell command and follows it. What each program does is in ../programs."""
