"""The Markdown that GitHub shows on a workflow run's page."""

import re


def format_step_summary(command: str, outcome: str, message: str) -> str:
    """Put the message, which may quote the project, in a fence that it cannot close."""
    most_backticks = max(map(len, re.findall("`+", message)), default=0)
    fence = "`" * max(3, most_backticks + 1)
    return f"### necro {command}: {outcome}\n\n{fence}text\n{message}\n{fence}\n\n"
