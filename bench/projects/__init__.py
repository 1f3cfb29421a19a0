"""One bare freeze on real projects, then a check untouched, with a bug and with an early exit."""
