"""Our wrapper on PATH around a build tool, so that its tests are seen behind make or a script.

install.py writes the shim, relay.py runs inside it, and evidence.py carries the results back.
"""
