"""Takes what was typed to its command, and the command's record to words and an exit code."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ..commands.context import Context
from ..contracts.results import Verdict
from ..errors import Refusal
from . import arguments
from .arguments import Arguments

OK, FAILED, NOT_JUDGED, SUPERSEDED, HASHES_MATCH = range(5)
_CHECK_CODES = {Verdict.PASS: OK, Verdict.UNCHECKED: NOT_JUDGED}
_VERIFY_CODES = {
    "CONFIRMED": OK,
    "MISMATCH": FAILED,
    "UNCHECKED": NOT_JUDGED,
    "SUPERSEDED": SUPERSEDED,
    "HASHES MATCH": HASHES_MATCH,
}


@dataclass(frozen=True)
class Reply:
    words: str
    document: dict[str, Any]
    code: int = OK
    command: str = ""
    json: bool = False

    @property
    def text(self) -> str:
        return json.dumps(self.document) if self.json else self.words

    @property
    def is_error(self) -> bool:
        return "error" in self.document


def run_in_chat(raw: str, context: Context) -> Reply:
    """Run what was typed after /necro."""
    in_chat = replace(context, chat=True)
    return _answer(lambda: arguments.from_chat(raw), raw.split(), in_chat, _refuse_demo)


def _refuse_demo() -> str:
    raise Refusal("the demo plays in a terminal. Run: hermes necro demo")


def run_in_terminal(
    words: Sequence[str], context: Context, play_demo: Callable[[], str] = _refuse_demo
) -> Reply:
    """Run a command line. The demo is passed in, since it runs commands through this module."""
    return _answer(lambda: arguments.from_words(words), words, context, play_demo)


def _answer(
    parse: Callable[[], Arguments],
    words: Sequence[str],
    context: Context,
    play_demo: Callable[[], str],
) -> Reply:
    command, as_json = "", "--json" in words
    try:
        typed = parse()
        command, as_json = typed.command, typed.json
        _require_person(command, context)
        if command == "demo":
            reply = _said(play_demo())
        else:
            context = replace(context, budget=typed.budget or context.budget)
            reply = _COMMANDS[command](context, typed)
    except (Exception, KeyboardInterrupt) as error:
        from ..report import errors

        said = errors.explain(error)
        reply = Reply(said, {"error": said}, NOT_JUDGED)
    return replace(reply, command=command, json=as_json)


def _require_person(command: str, context: Context) -> None:
    if command in arguments.USER_ONLY_COMMANDS and not context.chat:
        raise Refusal(
            f"only a person may {command}, and no terminal proves that one is typing. "
            f"Type /necro {command} in Hermes's chat."
        )
    if command in arguments.USER_ONLY_COMMANDS and context.started_by_agent:
        raise Refusal(
            f"only a person may {command}, and an agent started this Hermes. "
            f"Type /necro {command} in a Hermes that you started yourself."
        )


def _said(words: str, code: int = OK, **fields: Any) -> Reply:
    return Reply(words, {"message": words, **fields}, code)


# Each command imports its own modules: start-up is much of the time that `check` adds.


def _status(context: Context, typed: Arguments) -> Reply:
    from ..commands import status
    from ..report import as_json
    from ..report import status as words

    found = status.run(context)
    return Reply(words.format_status(found), as_json.encode_status(found))


def _freeze(context: Context, typed: Arguments) -> Reply:
    from ..commands import freeze
    from ..freeze import run_line
    from ..freeze.build import FreezeRequest
    from ..report import freeze as words

    command = run_line.from_typed(typed.typed_command) if typed.typed_command else None
    return _said(
        words.made(freeze.run(context, FreezeRequest(command, typed.allow_new, typed.accept)))
    )


def _approve(context: Context, typed: Arguments) -> Reply:
    from ..commands import approve
    from ..report import freeze as words

    return _said(words.approved(approve.run(context)))


def _waive(context: Context, typed: Arguments) -> Reply:
    from ..commands import waive
    from ..report import freeze as words

    done = waive.run(context, tuple(typed.tests))
    return _said(words.failing(done) if isinstance(done, waive.Failing) else words.made(done))


def _unfreeze(context: Context, typed: Arguments) -> Reply:
    from ..commands import unfreeze
    from ..report import freeze as words

    return _said(words.unfrozen(unfreeze.run(context)))


def _check(context: Context, typed: Arguments) -> Reply:
    from ..commands import check
    from ..report import as_json
    from ..report import check as words

    result = check.run(context, run=typed.run, against=typed.against)
    return Reply(
        words.checked(result), as_json.check(result), _CHECK_CODES.get(result.verdict, FAILED)
    )


def _diff(context: Context, typed: Arguments) -> Reply:
    from ..commands import diff
    from ..report import files as words

    found = diff.run(context)
    return _said(words.differences(found), changed=[c.changes[0].path for c in found.diffs])


def _restore(context: Context, typed: Arguments) -> Reply:
    from ..commands import restore
    from ..report import files as words

    done = restore.run(context)
    return _said(words.format_restored(done), NOT_JUDGED if done.no_copy or done.left else OK)


def _verify(context: Context, typed: Arguments) -> Reply:
    from ..commands import verify
    from ..report import as_json
    from ..report import check as words

    verification = verify.run(context, typed.receipt, run=typed.run, against=typed.against)
    return Reply(
        words.verified(verification),
        as_json.verify(verification),
        _VERIFY_CODES[verification.status.value],
    )


def _receipts(context: Context, typed: Arguments) -> Reply:
    from ..commands import receipts
    from ..report import as_json
    from ..report import status as words

    listed = receipts.run(context)
    return Reply(words.receipts(listed), as_json.receipts(listed))


_COMMANDS: dict[str, Callable[[Context, Arguments], Reply]] = {
    "status": _status,
    "freeze": _freeze,
    "approve": _approve,
    "waive": _waive,
    "unfreeze": _unfreeze,
    "check": _check,
    "diff": _diff,
    "restore": _restore,
    "verify": _verify,
    "receipts": _receipts,
    "help": lambda context, typed: _said(arguments.USAGE),
}
