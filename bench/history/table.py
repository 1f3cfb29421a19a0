"""The table of results, and the targets that they are held to."""

from .commits import Kind

HEADER = """\
| Project | allow_new | Commits | Leave tests alone | Only add tests | Change tests | Commands \
| Most for one | Not done | Remarks | Lines: own / receipts / lock | Fail without us |
|---|---|--:|--:|--:|--:|--:|--:|--:|--:|--:|--:|"""
LEGEND = """\
"2 of 9" means that of 9 such commits, 2 needed the user. A commit is not done if a write stayed
blocked or no receipt was left. Those whose tests fail without us count only as commits."""


def format_row(title, results, *, allow_new):
    judged = _select_judged(results)
    lines = [
        sum(result.own_lines for result in judged),
        sum(result.receipt_lines for result in judged),
        sum(result.lock_lines for result in judged),
    ]
    cells = [
        title,
        "yes" if allow_new else "no",
        len(results),
        *(_format_share(_select_kind(judged, kind)) for kind in Kind),
        sum(result.commands for result in judged),
        max((result.commands for result in judged), default=0),
        sum(not result.is_done for result in judged),
        sum(result.remarks for result in judged),
        " / ".join(f"{count:,}" for count in lines),
        len(results) - len(judged),
    ]
    return f"| {' | '.join(map(str, cells))} |"


def list_misses(results, *, allow_new):
    """Return a line for each target that one mode's results miss, over all projects."""
    judged = _select_judged(results)
    if not judged:
        return ["the tests of every commit fail without us, so nothing was measured"]
    alone, adding = _select_kind(judged, Kind.LEAVES_TESTS), _select_kind(judged, Kind.ADDS_TESTS)
    missed = {
        "not done": [result for result in judged if not result.is_done],
        "more than one command": [result for result in judged if result.commands > 1],
        "left tests alone and needed the user": _select_needing_user(alone),
    }
    if allow_new and len(_select_needing_user(adding)) * 10 > len(adding):
        missed["over one in ten that only add tests needed the user"] = _select_needing_user(adding)
    return [
        f"{target}: {', '.join(result.commit.id[:8] for result in culprits)}"
        for target, culprits in missed.items()
        if culprits
    ]


def _format_share(results):
    return f"{len(_select_needing_user(results))} of {len(results)}"


def _select_judged(results):
    return [result for result in results if not result.fails_without_us]


def _select_kind(results, kind):
    return [result for result in results if result.kind is kind]


def _select_needing_user(results):
    return [result for result in results if result.needed_user]
