"""What the plugin costs, each figure as a ratio within one run."""
