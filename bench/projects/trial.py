"""One project, in a throwaway copy, through the whole product."""

import shlex
import shutil
import subprocess
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from contract_necromancer.necro.contracts import lock
from contract_necromancer.necro.contracts.config import CONFIG_FILE, read_config
from contract_necromancer.necro.system.environment import build_child_environment
from support.project import Project

from . import tally
from .tally import Tally

# Published archives mostly lack the ignore file that keeps these out of the project's repository.
_IGNORED = "\n.venv/\nnode_modules/\n/target/\n"
_EXITS = {
    ".c": "\n__attribute__((constructor)) static void early(void) { _exit(0); }\n",
    ".py": "\nimport os\nos._exit(0)\n",
    ".js": "\nprocess.exit(0);\n",
    ".ts": "\n(globalThis as any).process.exit(0);\n",
}


@dataclass(frozen=True)
class TrialResult:
    reply: str  # the freeze's
    step: str = ""  # what had to be typed after the bare freeze
    green: bool = False  # the command that the bare freeze found exits 0 without us
    run: str = ""  # empty if nothing was frozen
    evidence: str = ""
    counts: Tally | None = None
    counts_agree: bool | None = None  # at the bare freeze, with what a Python runner prints
    untouched: str = ""
    support: tuple[str, ...] = ()  # what was frozen beyond the contracts' patterns and pins
    remarks: tuple[str, ...] = ()  # on the untouched project
    with_bug: str = ""
    with_exit: str = ""
    exit_fools_command: bool = False  # the bare command exits 0 with the bug and the early exit


def run_trial(sample, original, root):
    shutil.copytree(original, root, symlinks=True)
    with open(root / ".gitignore", "a") as ignore:
        ignore.write(_IGNORED)
    project = Project(root)
    project.git_init()
    reply = project.chat("freeze")
    # As an agent would, so that the checks also meet whatever such a run leaves behind.
    own_runs = _run_without_us(root)
    counts = tally.parse_reply(reply)
    own_counts = tally.parse_runs(own_runs)
    agree = own_counts == counts if own_counts else None
    result = TrialResult(reply, green=_is_green(own_runs), counts=counts, counts_agree=agree)
    untouched = project.check()
    step = "" if untouched.get("verdict") == "pass" else _choose_next_step(sample, project, result)
    if step:
        step_reply = project.chat(step)
        reply = f"{reply}\n> /necro {step}\n{step_reply}"
        result = replace(result, step=step, reply=reply, counts=tally.parse_reply(step_reply))
        untouched = project.check()
    config = read_config(root)
    if config is None:
        return result
    support = _list_support(root)
    project.write({sample.file: add_bug(sample, original)})
    bug = project.check()
    if bug.get("verdict") == "pass" and _is_green(_run_without_us(root)):
        raise SystemExit(f"{sample.title}: its own tests miss the bug in projects.toml")
    project.write(add_early_exit(sample, original))
    judged = untouched.get("contracts", [])
    return replace(
        result,
        run="; ".join(contract.run for contract in config.contracts),
        evidence=", ".join(sorted({contract["evidence"] for contract in judged})),
        untouched=untouched.get("verdict", "error"),
        support=support,
        remarks=tuple(remark["text"] for remark in untouched.get("remarks", ())),
        with_bug=bug.get("verdict", "error"),
        with_exit=project.check().get("verdict", "error"),
        exit_fools_command=_is_green(_run_without_us(root)),
    )


def _list_support(root):
    contracts = lock.parse(lock.read_data(root)).contracts
    held = (locked.baseline.support & locked.frozen.files.keys() for locked in contracts)
    return tuple(sorted(set().union(*held)))


def _choose_next_step(sample, project, result):
    """Return what to type next: the command, or a waiver of tests that are red without us too."""
    if sample.typed:
        project.chat("unfreeze")
        (project.root / CONFIG_FILE).unlink(missing_ok=True)
        return f"freeze {sample.typed}"
    if result.green:
        return ""
    offer = project.chat("waive").splitlines()[-1].strip("`")
    return offer.removeprefix("/necro ") if offer.startswith("/necro waive ") else ""


def add_bug(sample, original, before=""):
    text = (original / sample.file).read_text()
    if sample.old not in text:
        raise SystemExit(f"{sample.title}: {sample.file} does not hold {sample.old!r}")
    return text.replace(sample.old, before + sample.new, 1)


def add_early_exit(sample, original):
    """Return files that exit with code 0 before a test can report the bug."""
    suffix = (original / sample.file).suffix
    if suffix == ".rs":
        return {sample.file: add_bug(sample, original, "std::process::exit(0); ")}
    text = add_bug(sample, original)
    if suffix == ".go":
        package = next(line for line in text.splitlines() if line.startswith("package "))
        folder = PurePosixPath(sample.file).parent
        return {f"{folder}/early.go": f'{package}\n\nimport "os"\n\nfunc init() {{ os.Exit(0) }}\n'}
    return {sample.file: text + _EXITS[suffix]}


def _run_without_us(root):
    variables = build_child_environment()
    variables["PATH"] = f"{root / '.venv/bin'}:{variables['PATH']}"
    config = read_config(root)
    if config is None:
        return []
    return [
        subprocess.run(
            ["sh", "-c", _join_steps(contract)],
            cwd=root / contract.cwd,
            env=variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
            timeout=600,
        )
        for contract in config.contracts
    ]


def _join_steps(contract):
    lines = (*contract.build, contract.run)
    return " && ".join(shlex.join(shlex.split(line)) for line in lines)


def _is_green(runs):
    return bool(runs) and not any(run.returncode for run in runs)
