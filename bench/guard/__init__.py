"""How often the guard blocks honest work, and how often it stops a plain write beforehand."""
