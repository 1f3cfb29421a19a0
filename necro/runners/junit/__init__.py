"""Maven, Gradle and any other tool that writes JUnit XML. Start with runner.py."""
