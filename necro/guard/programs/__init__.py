"""What each program does to files, given its arguments. table.py lists them."""
