"""The plugin, apart from its hosts. It imports neither a host nor hooks/.

Each package has one job, and imports only those below it. docs/contributing.md has the diagram.
"""
