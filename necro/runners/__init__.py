"""Runs a test command and gathers the outcome of each test, with one adapter for each test tool.

Start with base.py, which defines a Runner, and execute.py, which drives them. table.py lists them.
The Python and Node runners load a probe (probes/) into the test process. The others use shim/.
"""
