"""Says how a contract's run went at the freeze."""

from collections.abc import Iterator

from ..contracts.results import ContractResult, FindingKind
from ..runners.execute import Run
from . import phrases, text

WAIVABLE = (FindingKind.FAILED, FindingKind.UNLOADED)
_OUTPUT_BYTES = 600
_OUTPUT_LINES = 4


def format_standing(result: ContractResult, run: Run) -> Iterator[str]:
    """Yield the lines that say how a contract's run went at the freeze."""
    if not result.run:
        causes = [phrases.describe_finding(finding) for finding in result.findings]
        yield f"  Now: {text.join_few(causes) or 'ready'}."
        return
    has_test_evidence = result.evidence == "tests"
    failures = [finding for finding in result.findings if finding.kind in WAIVABLE]
    others = [finding for finding in result.findings if finding.kind not in WAIVABLE]
    if has_test_evidence:
        yield f"  Now: {phrases.describe_standing(result.counts, result.findings)}."
    else:
        yield f"  Now: it exits {run.process.code}."
    if len(failures) > 1:
        yield f"  {phrases.describe_finding(failures[0])}, and {len(failures) - 1} more."
    elif failures:
        yield f"  {phrases.describe_finding(failures[0])}."
    if result.counts.failed and result.counts.passed:
        yield "  If a test is red for reasons outside the work, /necro waive leaves it out."

    for finding in others[:3]:
        repeats_exit_code = finding.kind is FindingKind.EXIT_CODE and not has_test_evidence
        if finding.kind is FindingKind.PROBE_FAILED:
            if has_test_evidence:  # otherwise the line on evidence gives the cause
                yield f"  But {phrases.describe_finding(finding)}."
        elif not repeats_exit_code:
            objection = f"  But {phrases.describe_finding(finding)}."
            yield text.join_sentences(objection, phrases.advise_on_finding(finding))
        if finding.kind in (FindingKind.EXIT_CODE, FindingKind.UNFINISHED):
            output = text.quote_output(run.process.tail, _OUTPUT_BYTES)
            yield from output.splitlines()[-_OUTPUT_LINES:]

    if has_test_evidence and run.probe_errors:
        yield "  The tests of that runner are judged by the exit code alone."
    if not all(report.finished for report in run.reports.values()):
        yield "  The lock lists only the tests that ran. Freeze again once the run gets to its end."
    elif run.process.code and not run.reports:
        yield "  If it stopped before the tests, freeze again once they start."
