"""Records into words or JSON, for a person or an agent to read."""
