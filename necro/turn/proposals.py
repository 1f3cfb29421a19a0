"""An agent's proposal to change frozen files: what it opens, and what the user is shown of it."""

import os
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from ..contracts import lock
from ..contracts.changes import Change
from ..contracts.config import CONFIG_FILE
from ..contracts.lock import Lock
from ..contracts.results import CheckResult, Finding
from ..errors import Refusal
from ..freeze import refreeze
from ..guard.places import is_within
from ..integrity import drift
from ..integrity.review import build_review
from ..report.review import ProposalSummary
from ..state import history, shown
from ..state.history import History, OpenProposal
from ..system.deadline import Deadline
from .tracker import ProjectTracker
from .turn import Turn

_KEPT_REASONS = 3
_REASON_CHARS = 2000
_AFTER_THE_FILE = re.compile(r"::.*|#.*", re.DOTALL)  # a test's name, or a pin's field


def open_paths(turn: Turn, named: Sequence[str], reason: str, deadline: Deadline) -> list[str]:
    """Open these paths to the agent for this turn, and return those that were frozen."""
    targets = [_resolve(turn, name) for name in named]
    turn.track(targets)
    for tracker in turn.frozen_projects:
        tracker.scan_frozen_files(deadline)
    paths_by_tracker: dict[ProjectTracker, list[str]] = {}
    for target in targets:
        if is_within(str(target), os.path.realpath(turn.data_folder)):
            raise _build_refusal(str(target))
        for tracker in turn.trackers:
            if path := _find_frozen_path(tracker, target):
                paths_by_tracker.setdefault(tracker, []).append(path)
    if not paths_by_tracker:
        raise Refusal(
            f"none of these is frozen, so there is nothing to open: {', '.join(named)}. "
            "Name the path that was blocked or reported as changed."
        )
    for tracker, paths in paths_by_tracker.items():
        _record_proposal(tracker, paths, reason)
    return [path for paths in paths_by_tracker.values() for path in paths]


def summarise(tracker: ProjectTracker, result: CheckResult, deadline: Deadline) -> ProposalSummary:
    """Gather all that waits for the user's word, and note that they have been shown it."""
    project, trusted = tracker.project, tracker.state.approval.runnable
    assert trusted and result.proposed
    snapshot = project.take_snapshot(deadline)
    waiting = drift.find(project.root, trusted, deadline, snapshot.listed).waiting
    losses = _name_losses(result.proposed.losses)
    # The versions are read before the text, so that a later edit never counts as shown.
    versions = shown.read_versions(project, [*waiting, *losses], deadline)
    review = build_review(project, trusted, waiting, snapshot.digests)
    shown.record(project, versions)
    proposal = history.read(project).proposal
    allows_new = all(locked.contract.allow_new for locked in trusted.lock.contracts)
    return ProposalSummary(
        reasons=proposal.reasons if proposal else tuple(tracker.state.reasons),
        review=review,
        run=result.proposed,
        suggests_allow_new=review.only_adds and not allows_new,
    )


def note_losses_shown(tracker: ProjectTracker, result: CheckResult, deadline: Deadline) -> None:
    """Let one `accept` take the missing or skipped tests that the stamp reports."""
    if losses := _name_losses(finding for finding in result.findings if finding.is_loss):
        shown.record(tracker.project, shown.read_versions(tracker.project, losses, deadline))


def _name_losses(losses: Iterable[Finding]) -> list[Change]:
    return [change for loss in losses for change in refreeze.name_losses(loss.test)]


def close_if_undone(tracker: ProjectTracker, result: CheckResult) -> None:
    """Forget a proposal of which nothing is left, so that its reason is not given for another."""
    if result.ran_in_full and not result.changes and history.read(tracker.project).proposal:
        history.update(tracker.project, lambda old: replace(old, proposal=None))


def _resolve(turn: Turn, name: str) -> Path:
    """Return the real path that the agent means: from its shell's folder, or from a root."""
    roots = [tracker.project.root for tracker in turn.default_projects]
    folders = [turn.state.shell_folder or turn.start_folder, *roots]
    name = os.path.expanduser(name.strip())
    spellings = (name, _AFTER_THE_FILE.sub("", name).removesuffix("/**"))
    candidates = [
        Path(os.path.realpath(folder / spelling)) for spelling in spellings for folder in folders
    ]
    for candidate in candidates:
        if os.path.lexists(candidate):
            return candidate
    new_files = candidates[len(folders) :]
    return next((path for path in new_files if path.parent.is_dir()), new_files[-1])


def _find_frozen_path(tracker: ProjectTracker, target: Path) -> str:
    """Return the target's path in this project if its lock holds anything there, or else ""."""
    root, held = tracker.project.root, tracker.guarded_lock
    if held is None or not target.is_relative_to(root):
        return ""
    if target == root:
        raise Refusal("the whole project cannot be opened. Name the files, or their folder.")
    path = target.relative_to(root).as_posix()
    if path.lower() == CONFIG_FILE or is_within(path.lower(), lock.FOLDER):
        raise _build_refusal(path)
    return path if _holds(held, path, tracker.changed_frozen_paths) else ""


def _holds(held: Lock, path: str, changed: Collection[str]) -> bool:
    if path in held.full_files or path in held.folders:
        return True
    if any(is_within(other, path) for other in changed):
        return True
    scopes = [locked.scope for locked in held.contracts]
    return any(
        scope.freezes(path) or scope.freezes(f"{path}/") or scope.any_pin.matches(path)
        for scope in scopes
    )


def _build_refusal(path: str) -> Refusal:
    return Refusal(
        f"{path} records what the person froze, and no proposal opens it. Nothing was opened. "
        "Call again without it, or tell them what you would change there."
    )


def _record_proposal(tracker: ProjectTracker, paths: Iterable[str], reason: str) -> None:
    reason = reason[:_REASON_CHARS]
    tracker.open_paths(paths, reason)

    def extend(old: History) -> History:
        earlier = old.proposal or OpenProposal((), ())
        reasons = [each for each in earlier.reasons if each != reason] + [reason]
        all_paths = sorted({*earlier.paths, *tracker.state.opened})
        return replace(
            old, proposal=OpenProposal(tuple(all_paths), tuple(reasons[-_KEPT_REASONS:]))
        )

    history.update(tracker.project, extend)
