"""One package for each agent host. Each translates between its host and necro/turn/."""
