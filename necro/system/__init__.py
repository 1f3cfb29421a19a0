"""What we need of the operating system: processes, atomic writes, bounded reads, deadlines.

process.py starts every child process, and storage.py writes every stored file.
"""
