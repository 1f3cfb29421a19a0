"""What a freeze tells the user to add: tests that it left out, and a service that they need."""
