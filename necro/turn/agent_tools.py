"""The agent's tools: necro_status, necro_check, necro_propose, necro_restore, necro_dispute."""

import json
import re
from collections.abc import Callable, Mapping

from ..check.options import CheckOptions
from ..commands import status
from ..commands.context import Context
from ..contracts.results import CheckResult
from ..errors import NecroError, Refusal
from ..report import agent, as_json, errors, files, text
from ..report.status import format_status
from ..system import environment
from ..system.deadline import Deadline
from . import gate, proposals
from .events import log
from .state import Dispute
from .tracker import ProjectTracker
from .turn import Turn

_NOT_FROZEN = "nothing is frozen here, so there is nothing to do. Run the tests yourself."
_NEEDS_A_REASON = "say in `reason` what is wrong with the test, or where you are stuck."
_NO_DISPUTE_FROM_SUBAGENT = "[necro] Put that in your summary, and stop."

Answer = dict[str, object]  # the fields of a tool's JSON answer


def run_tool(
    turn: Turn, name: str, args: Mapping[str, object], *, is_main_conversation: bool = True
) -> Answer:
    """Run the tool necro_<name>. An error becomes the answer's `error` field."""
    if name == "dispute" and not is_main_conversation:
        return {"message": _NO_DISPUTE_FROM_SUBAGENT}
    try:
        return _TOOLS[name](turn, args)
    except Exception as error:
        return answer_with_error(error)


def answer_with_error(error: Exception) -> Answer:
    if not isinstance(error, NecroError):
        log.warning("contract-necromancer: a tool failed", exc_info=True)
    return {"error": errors.explain(error)}


def _show_status(turn: Turn, args: Mapping[str, object]) -> Answer:
    projects = turn.default_projects
    context = Context(
        projects[0].project.root if projects else turn.start_folder,
        turn.data_folder,
        budget=turn.settings.check_budget_seconds,
        against=environment.read_against_ref(),
    )
    try:
        found = status.run(context)
    except Exception as error:
        answer = answer_with_error(error)
        return {**answer, "message": answer["error"]}
    return {**as_json.encode_status(found), "message": format_status(found)}


def _check(turn: Turn, args: Mapping[str, object]) -> Answer:
    deadline = Deadline.after(turn.settings.check_budget_seconds)
    trackers = turn.find_changed_projects(deadline)
    if not trackers:
        trackers = turn.default_projects
        for tracker in trackers:
            tracker.has_changed(deadline)  # an earlier turn's proposal shows only in a scan
    _require_frozen(trackers)
    results, messages = [], []
    for tracker in trackers:
        result = _check_project(turn, tracker, deadline)
        place, may_stop = (
            turn.name_project(tracker),
            gate.has_made_progress(tracker, result.proposed or result),
        )
        results.append(result)
        messages.append(agent.format_check(result, tracker.agent_changes, place, may_stop=may_stop))
    worst = max(results, key=lambda result: result.verdict.weight)
    return {
        "verdict": worst.verdict.value,
        "receipt": worst.receipt,
        "message": text.join_lines(*messages),
    }


def _check_project(turn: Turn, tracker: ProjectTracker, deadline: Deadline) -> CheckResult:
    if unseen := turn.host.why_unseen:
        return CheckResult(unchecked_reason=unseen.reason)
    tracker.refresh_approval()
    result = tracker.check(deadline, CheckOptions(progress=turn.stop_if_interrupted))
    # After more edits the gate may ask for this tool again, unless even its budget was too short.
    run = result.proposed or result
    tracker.state.sent_to_check = not run.ran_in_full or run.needs_more_time
    return result


def _restore(turn: Turn, args: Mapping[str, object]) -> Answer:
    deadline = Deadline.after(turn.settings.check_budget_seconds)
    turn.state.writes += 1
    _require_frozen(turn.frozen_projects)
    messages = []
    for tracker in turn.frozen_projects:
        restored = tracker.undo_agent_changes(deadline)
        if restored.put_back or restored.taken_away or restored.no_copy:
            messages.append(files.format_restored(restored))
    return {"message": text.join_lines(*messages) or agent.format_nothing_to_restore()}


def _propose(turn: Turn, args: Mapping[str, object]) -> Answer:
    paths = _read_paths(args.get("paths"))
    reason = str(args.get("reason") or "").strip()
    if not paths:
        raise Refusal('name the files in `paths`, such as ["tests/test_tax.py"].')
    if not reason:
        raise Refusal("say in `reason` why the tests should change. The person will read it.")
    opened = proposals.open_paths(turn, paths, reason, turn.start_gate_deadline())
    return {"opened": opened, "message": agent.format_opened(opened)}


def _read_paths(given: object) -> list[str]:
    """Return the paths, which some models send as one string, or as JSON in a string."""
    if isinstance(given, str):
        try:
            given = json.loads(given)
        except ValueError:
            given = re.split(r"\s*[,\n]\s*", str(given))
    if not isinstance(given, list):
        given = [given]
    return [path for path in given if isinstance(path, str) and path.strip() and "\0" not in path]


def _dispute(turn: Turn, args: Mapping[str, object]) -> Answer:
    _require_frozen(turn.frozen_projects)
    test = str(args.get("test") or "").strip()
    reason = str(args.get("reason") or "").strip()
    if not reason:
        raise Refusal(_NEEDS_A_REASON)
    turn.state.dispute = Dispute(test, reason, turn.state.writes)
    return {"message": agent.format_dispute_noted()}


def _require_frozen(trackers: list[ProjectTracker]) -> None:
    if not trackers:
        raise Refusal(_NOT_FROZEN)


_TOOLS: dict[str, Callable[[Turn, Mapping[str, object]], Answer]] = {
    "status": _show_status,
    "check": _check,
    "propose": _propose,
    "restore": _restore,
    "dispute": _dispute,
}
