"""One file a command. Each returns a record; report/ turns that into words or JSON."""
