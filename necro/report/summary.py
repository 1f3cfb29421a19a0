"""The Markdown that GitHub shows on a workflow run's page."""

import re


def step_summary(command: str, outcome: str, said: str) -> str:
    """All that came from the project sits in a fence that it cannot close."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", said))])
    return f"### necro {command}: {outcome}\n\n{fence}text\n{said}\n{fence}\n\n"
