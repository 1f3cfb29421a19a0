"""The Markdown that GitHub shows on a workflow run's page."""

import re

from ..commands.context import Context
from ..errors import NecroError


def format_step_summary(command: str, outcome: str, message: str) -> str:
    return f"### necro {command}: {outcome}\n\n{_fence(message)}"


def format_test_changes(context: Context, ref: str) -> str:
    """Return the section on how the tests differ from a commit's, or "" if they do not."""
    from ..commands import diff  # only a job with a summary page pays for loading these
    from .files import format_diff_from_ref

    try:
        differences = diff.run_against(context, ref)
    except NecroError:  # the result above it already says what is wrong with that commit
        return ""
    if not differences.changes:
        return ""
    return f"#### Changes to the tests\n\n{_fence(format_diff_from_ref(differences))}"


def _fence(message: str) -> str:
    """Put the message, which may quote the project, in a fence that it cannot close."""
    most_backticks = max(map(len, re.findall("`+", message)), default=0)
    fence = "`" * max(3, most_backticks + 1)
    return f"{fence}text\n{message}\n{fence}\n\n"
