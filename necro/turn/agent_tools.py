"""What the agent's four tools do. Each returns the fields of its answer."""

from collections.abc import Mapping
from dataclasses import replace

from ...hooks.hermes.configured import context
from ..check.run import Plan
from ..cli import dispatch as cli
from ..contracts.results import Result
from ..errors import Refusal
from ..report import agent, files, text
from ..system.deadline import Deadline
from . import gate
from .state import Dispute, Turn
from .tracker import Watch

_NOT_FROZEN = "nothing is frozen here, so there is nothing to do. Run the tests yourself."
_NEEDS_A_REASON = "say in `reason` what is wrong with the test, or where you are stuck."

Answer = dict[str, object]


def status(turn: Turn, args: Mapping[str, object]) -> Answer:
    folder = next((watch.project.root for watch in turn.main()), turn.start)
    reply = cli.in_terminal(["status"], replace(context(turn.host, folder), remarks=()))
    return {**reply.document, "message": reply.words}


def check(turn: Turn, args: Mapping[str, object]) -> Answer:
    if owed := turn.owed:
        turn.owed = ""
        return {"verdict": turn.sent_back[-1].verdict.value, "receipt": None, "message": owed}
    deadline = Deadline.after(turn.settings.check_budget_seconds)
    watches = turn.changed(deadline) or _frozen(turn.main())
    results = [_checked(turn, watch, deadline) for watch in watches]
    worst = max(results, key=lambda result: result.verdict.weight)
    said = (
        agent.checked(
            result,
            watch.own_changes,
            turn.place_of(watch),
            may_stop=gate.made_progress(watch, result),
        )
        for watch, result in zip(watches, results, strict=True)
    )
    return {"verdict": worst.verdict.value, "receipt": worst.receipt, "message": text.lines(*said)}


def _checked(turn: Turn, watch: Watch, deadline: Deadline) -> Result:
    if obstacle := turn.why_unseen(subagents=False):
        return Result(obstacle=obstacle)
    watch.renew()
    result = watch.judge(deadline, Plan(progress=turn.host.stop_if_interrupted))
    # If the agent writes again, it is worth one more trip, unless even this budget is too short.
    watch.sent_to_check = not result.ran_in_full or gate.needs_more_time(result)
    return result


def restore(turn: Turn, args: Mapping[str, object]) -> Answer:
    deadline = Deadline.after(turn.settings.check_budget_seconds)
    turn.writes += 1
    done = [watch.undo(deadline) for watch in _frozen(turn.frozen)]
    said = [
        files.restored(each) for each in done if each.put_back or each.taken_away or each.no_copy
    ]
    return {"message": text.lines(*said) or agent.nothing_to_restore()}


def dispute(turn: Turn, args: Mapping[str, object]) -> Answer:
    _frozen(turn.frozen)
    test, reason = (str(args.get(key) or "").strip() for key in ("test", "reason"))
    if not reason:
        raise Refusal(_NEEDS_A_REASON)
    turn.dispute = Dispute(test, reason, turn.writes)
    return {"message": agent.disputed()}


def _frozen(watches: list[Watch]) -> list[Watch]:
    if not watches:
        raise Refusal(_NOT_FROZEN)
    return watches
