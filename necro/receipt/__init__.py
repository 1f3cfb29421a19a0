"""The record of a pass. format.py says what a receipt holds, and store.py where it is kept."""
