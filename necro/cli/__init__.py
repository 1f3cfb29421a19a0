"""The command line, in a terminal and in chat.

Start with dispatch.py, which takes what was typed to its command and the result to a reply.
"""
