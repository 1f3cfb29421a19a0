"""The reply to setup."""

from ..commands.setup import SetupResult
from . import text


def format_setup(result: SetupResult) -> str:
    profile = result.profile
    files = text.format_bullets([text.format_line(str(file), 400) for file in result.changed_files])
    if result.removed and not files:
        return f"{profile.title} has no hooks of ours. Nothing was changed."
    if result.removed:
        lead = f"Took our hooks out of {profile.title}. Locks and approvals stay. Changed:"
        return text.join_lines(lead, *files)
    lead = f"Added our hooks to {profile.title}, and kept all else in its settings. Wrote:"
    if not files:
        lead = f"{profile.title} is set up already. Nothing was changed."
    undo = f"To undo this, run `necro setup {profile.name} --remove`."
    return text.join_lines(lead, *files, profile.next_step, undo)
