"""The rules of an agent's turn, for any host: guard, gate, stamp, and who changed what.

Start with events.py. A host calls those five events and agent_tools.py, and implements host.py.
"""
