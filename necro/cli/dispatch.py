"""Takes what was typed to its command, and the command's record to a reply and an exit code."""

import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from ..commands.context import Context
from ..contracts.results import Verdict
from ..errors import Refusal
from ..report import text
from ..state import hosts
from . import arguments, spelling
from .arguments import Arguments
from .command_table import FORMS

# The exit codes are public: see docs/commands.md.
EXIT_OK = 0
EXIT_FAILED = 1
EXIT_NOT_JUDGED = 2
EXIT_SUPERSEDED = 3
EXIT_HASHES_MATCH = 4

_CHECK_EXIT_CODES = {
    Verdict.PASS: EXIT_OK,
    Verdict.FAIL: EXIT_FAILED,
    Verdict.TAMPERED: EXIT_FAILED,
    Verdict.UNCHECKED: EXIT_NOT_JUDGED,
}
# The keys are the values of VerifyStatus, whose module only `verify` should have to load.
_VERIFY_EXIT_CODES = {
    "CONFIRMED": EXIT_OK,
    "MISMATCH": EXIT_FAILED,
    "UNCHECKED": EXIT_NOT_JUDGED,
    "SUPERSEDED": EXIT_SUPERSEDED,
    "HASHES MATCH": EXIT_HASHES_MATCH,
}


class Reply(NamedTuple):
    message: str  # the answer as text
    document: dict[str, Any]  # the same answer, for --json
    code: int = EXIT_OK
    command: str = ""  # empty if what was typed could not be read
    json: bool = False
    against: str | None = None  # what --against named, for the summary page

    @property
    def text(self) -> str:
        """The answer in the form that was asked for."""
        return json.dumps(self.document) if self.json else self.message

    @property
    def is_error(self) -> bool:
        return "error" in self.document


def run_in_chat(raw: str, context: Context, *, shows_markdown: bool = True) -> Reply:
    """Run what was typed after /necro."""
    in_chat = replace(context, chat=True)
    reply = _answer(lambda: arguments.from_chat(raw), raw.split(), in_chat, _refuse_demo)
    if not shows_markdown:
        return reply
    if reply.command == "help":
        return reply._replace(message=f"```\n{reply.message}\n```")  # keeps its columns
    return reply._replace(message=text.fence_quoted_lines(reply.message))


def _refuse_demo() -> str:
    raise Refusal("the demo plays in a terminal. Run: hermes necro demo")


def run_in_terminal(
    words: Sequence[str], context: Context, play_demo: Callable[[], str] = _refuse_demo
) -> Reply:
    """Run a command line. The demo is passed in, since it runs commands through this module."""
    reply = _answer(lambda: arguments.from_words(words), words, context, play_demo)
    if reply.command in ("help", "demo") and not reply.is_error:  # both show chat as it is
        return reply
    host = hosts.choose_for_advice(context.plugin_data)
    message = spelling.respell(text.remove_controls(reply.message), host)
    return reply._replace(message=message, document=spelling.respell_document(reply.document, host))


def _answer(
    parse: Callable[[], Arguments],
    words: Sequence[str],
    context: Context,
    play_demo: Callable[[], str],
) -> Reply:
    """Parse and run one command. Any error becomes a reply, and never a traceback."""
    command = ""
    wants_json = "--json" in words  # a guess, in case the words cannot be parsed
    try:
        typed = parse()
        command, wants_json = typed.command, typed.json
        if command in arguments.USER_ONLY_COMMANDS:
            _require_user(command, context)
        if command == "demo":
            reply = _build_reply(play_demo())
        else:
            context = replace(context, budget=typed.budget or context.budget)
            reply = _COMMANDS[command](context, typed)._replace(against=typed.against)
    except (Exception, KeyboardInterrupt) as error:
        from ..report import errors

        message = errors.explain(error)
        reply = Reply(message, {"error": message}, EXIT_NOT_JUDGED)
    return reply._replace(command=command, json=wants_json)


def _require_user(command: str, context: Context) -> None:
    if not context.chat:
        raise Refusal(
            f"only a person may {command}, and no terminal proves that one is typing. "
            f"Type /necro {command} in Hermes's chat."
        )
    if context.started_by_agent:
        doubt = context.doubt_about_user or f"an agent started this {context.host_title}"
        raise Refusal(
            f"only a person may {command}, and {doubt}. "
            f"Type /necro {command} in a chat that you started yourself."
        )


def _build_reply(message: str, code: int = EXIT_OK, **fields: Any) -> Reply:
    """Return the reply of a command whose JSON holds its message."""
    return Reply(message, {"message": message, **fields}, code)


# Each command imports its own modules, since start-up is much of the time that `check` adds.


def _run_status(context: Context, typed: Arguments) -> Reply:
    from ..commands import status
    from ..report.as_json import encode_status
    from ..report.status import format_status

    current = status.run(context)
    return Reply(format_status(current), encode_status(current))


def _run_freeze(context: Context, typed: Arguments) -> Reply:
    from ..commands import freeze
    from ..freeze import run_line
    from ..freeze.build import FreezeRequest
    from ..report.freeze import format_freeze_result

    command = run_line.from_typed(typed.typed_command) if typed.typed_command else None
    result = freeze.run(context, FreezeRequest(command, typed.allow_new, typed.accept))
    return _build_reply(format_freeze_result(result))


def _run_accept(context: Context, typed: Arguments) -> Reply:
    from ..commands import accept
    from ..report.freeze import format_accepted

    accepted = accept.run(context, allow_new=typed.allow_new)
    result = accepted.result
    return _build_reply(
        format_accepted(accepted), verdict=result.verdict.value, receipt=result.receipt
    )


def _run_approve(context: Context, typed: Arguments) -> Reply:
    from ..commands import approve
    from ..report.freeze import format_approved

    return _build_reply(format_approved(approve.run(context)))


def _run_waive(context: Context, typed: Arguments) -> Reply:
    from ..commands import waive
    from ..report.freeze import format_freeze_result, format_waiver_offer

    result = waive.run(context, tuple(typed.tests))
    if isinstance(result, waive.WaiverOffer):
        return _build_reply(format_waiver_offer(result))
    return _build_reply(format_freeze_result(result))


def _run_unfreeze(context: Context, typed: Arguments) -> Reply:
    from ..commands import unfreeze
    from ..report.freeze import format_unfrozen

    return _build_reply(format_unfrozen(unfreeze.run(context)))


def _run_check(context: Context, typed: Arguments) -> Reply:
    from ..commands import check
    from ..report.as_json import encode_check
    from ..report.check import format_check_result

    result = check.run(
        context, typed.contracts, run=typed.run, against=typed.against, staged=typed.staged
    )
    code = _CHECK_EXIT_CODES[result.verdict]
    return Reply(format_check_result(result), encode_check(result), code)


def _run_diff(context: Context, typed: Arguments) -> Reply:
    from ..commands import diff
    from ..report.files import encode_diff_from_ref, format_diff, format_diff_from_ref

    if ref := typed.against or context.trusted_ref:
        from_ref = diff.run_against(context, ref)
        return _build_reply(
            format_diff_from_ref(from_ref), EXIT_OK, **encode_diff_from_ref(from_ref)
        )
    differences = diff.run(context)
    paths = [file_diff.changes[0].path for file_diff in differences.diffs]
    return _build_reply(format_diff(differences), changed=paths)


def _run_restore(context: Context, typed: Arguments) -> Reply:
    from ..commands import restore
    from ..report.files import format_restored

    restored = restore.run(context)
    code = EXIT_NOT_JUDGED if restored.no_copy or restored.left else EXIT_OK
    return _build_reply(format_restored(restored), code)


def _run_verify(context: Context, typed: Arguments) -> Reply:
    from ..commands import verify
    from ..report.as_json import encode_verification
    from ..report.check import format_verification

    verification = verify.run(context, typed.receipt, run=typed.run, against=typed.against)
    code = _VERIFY_EXIT_CODES[verification.status.value]
    return Reply(format_verification(verification), encode_verification(verification), code)


def _run_receipts(context: Context, typed: Arguments) -> Reply:
    from ..commands import receipts
    from ..report.as_json import encode_receipts
    from ..report.status import format_receipts

    listed = receipts.run(context)
    return Reply(format_receipts(listed), encode_receipts(listed))


def _run_setup(context: Context, typed: Arguments) -> Reply:
    from ..commands import setup
    from ..report.setup import format_setup

    result = setup.run(context, typed.host, remove=typed.remove)
    return _build_reply(format_setup(result), changed=list(map(str, result.changed_files)))


def _run_doctor(context: Context, typed: Arguments) -> Reply:
    from ..commands import doctor
    from ..report.doctor import encode_diagnosis, format_diagnosis

    abilities = doctor.run(context)
    code = EXIT_OK if all(ability.ok for ability in abilities) else EXIT_FAILED
    return _build_reply(format_diagnosis(abilities), code, checks=encode_diagnosis(abilities))


def _run_trust(context: Context, typed: Arguments) -> Reply:
    from ..commands import trust
    from ..report.status import format_trusted

    trusted = trust.run(context, typed.ref, remove=typed.remove)
    return _build_reply(format_trusted(trusted), commit=trusted.commit if trusted else None)


def _run_help(context: Context, typed: Arguments) -> Reply:
    from . import usage

    if typed.topic:
        return _build_reply(usage.format_help(FORMS[typed.topic], chat=context.chat))
    return _build_reply(usage.format_usage())


_COMMANDS: dict[str, Callable[[Context, Arguments], Reply]] = {
    "status": _run_status,
    "freeze": _run_freeze,
    "accept": _run_accept,
    "approve": _run_approve,
    "waive": _run_waive,
    "unfreeze": _run_unfreeze,
    "check": _run_check,
    "diff": _run_diff,
    "restore": _run_restore,
    "verify": _run_verify,
    "receipts": _run_receipts,
    "setup": _run_setup,
    "doctor": _run_doctor,
    "trust": _run_trust,
    "help": _run_help,
}
