"""Works out what a tool call would write, and whether that may happen."""
