"""All that a turn must remember from one event to the next, as plain records.

A pass is not among them. Whatever can write to a stored turn could otherwise forge one.
"""

from __future__ import annotations

import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # a turn in a folder that is not frozen loads none of these
    from ..contracts.changes import Change
    from ..contracts.results import CheckResult
    from ..state.history import LastRun
    from ..state.project import Project
    from ..tree.snapshot import Snapshot
    from .approval import TurnApproval


@dataclass(frozen=True)
class Dispute:
    test: str
    reason: str
    writes_before: int  # TurnState.writes when the agent disputed


@dataclass
class AttributionState:
    """Who made each change to one project's frozen files.

    A change comes with its version: the digest of the file, or of the pinned field, as it was seen.
    """

    since_ns: int
    agent_changes: list[Change] = field(default_factory=list)
    others_changes: dict[Change, str] | None = None  # with versions; None before the first scan
    ever_by_agent: set[tuple[Change, str]] = field(default_factory=set)
    earlier_new_files: frozenset[str] = frozenset()  # added under allow_new before the turn
    unsure_paths: set[str] = field(default_factory=set)  # the agent may have changed these
    restore_to: dict[str, str] = field(default_factory=dict)  # digests, where not the lock's
    paths_in_history: frozenset[str] = frozenset()  # what this turn put on record for the freeze
    idle_until_ns: int = 0  # when the agent went back to work, if no scan was made then


@dataclass
class ProjectState:
    """One project that the turn has reached."""

    project: Project
    turn_began_ns: int
    approval: TurnApproval
    approval_read_ns: int
    attribution: AttributionState
    runs_before: Mapping[str, LastRun]  # by contract: where the tests stood before the turn
    writing_began: bool = False
    baseline: Snapshot | None = None  # the project before the first call that could write
    agent_idle: bool = False  # nothing of the agent's has run since the last scan
    snapshot_at_send_back: Snapshot | None = None
    sent_to_check: bool = False  # asking the agent to call necro_check again would not help
    opened: set[str] = field(default_factory=set)  # the files and folders proposed in this turn
    reasons: list[str] = field(default_factory=list)  # the agent's, for those


@dataclass
class TurnState:
    began_ns: int = field(default_factory=time.time_ns)
    projects: dict[Path, ProjectState] = field(default_factory=dict)  # by root
    searched_paths: set[Path] = field(default_factory=set)  # their projects are in `projects`
    shell_folder: Path | None = None  # where the agent's shell last was
    writes: int = 0  # tool calls that could write
    sees_every_call: bool = False  # so with no writes, the agent has changed nothing
    started_a_job: bool = False  # a command may write after its call has returned
    stashed: bool = False  # `git stash` holds frozen files
    sent_back: list[CheckResult] = field(default_factory=list)
    long_check_requests: int = 0  # send-backs that only asked the agent to call necro_check
    blocked: list[Path] = field(default_factory=list)  # the real paths of the writes blocked
    dispute: Dispute | None = None
    subagents: set[str] = field(default_factory=set)  # those still at work
    left_unjudged: bool = False  # the next turn must judge what a subagent did
    internal_error: str = ""  # its cause, if an event failed


@dataclass
class SessionState:
    """A turn, and what a host that starts a process for each event must know beside it."""

    turn: TurnState = field(default_factory=TurnState)
    turn_id: str = ""  # the host's
    commits: dict[str, str] = field(default_factory=dict)  # what NECRO_AGAINST first meant
    running_calls: set[str] = field(default_factory=set)  # by the host's ids
    has_replied: bool = True  # only a subagent has worked since the last reply
    interrupted_writes: int = 0  # those of `turn.writes` that an interrupted turn left behind
    is_lost: bool = False  # this was begun in mid-turn, in place of one that was missing
