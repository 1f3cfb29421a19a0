"""One project, in a throwaway copy, through the whole product."""

import shutil
import subprocess
from dataclasses import dataclass

from contract_necromancer.necro import contracts
from contract_necromancer.necro.environment import small_environment
from support.project import Project

# Published archives mostly lack the ignore file that keeps these out of the project's repository.
_IGNORED = "\n.venv/\nnode_modules/\n/target/\n"
_EXITS = {
    ".py": "\nimport os\nos._exit(0)\n",
    ".js": "\nprocess.exit(0);\n",
    ".ts": "\n(globalThis as any).process.exit(0);\n",
}


@dataclass(frozen=True)
class Result:
    reply: str  # what the freeze said
    run: str = ""  # empty if nothing was frozen
    evidence: str = ""
    passed: int = 0
    untouched: str = ""
    with_bug: str = ""
    with_exit: str = ""
    exit_fools_command: bool = False  # the bare command exits 0 with the bug and the early exit


def attempt(sample, original, root):
    shutil.copytree(original, root, symlinks=True)
    with open(root / ".gitignore", "a") as ignore:
        ignore.write(_IGNORED)
    project = Project(root)
    project.git_init()
    reply = project.chat("freeze")
    if (config := contracts.read(root)) is None:
        return Result(reply)
    untouched = project.check()
    project.write({sample.file: with_bug(sample, original)})
    bug = project.check()
    project.write(with_early_exit(sample, original))
    early = project.check()
    judged = untouched.get("contracts", [])
    return Result(
        reply,
        "; ".join(contract.run for contract in config.contracts),
        ", ".join(sorted({contract["evidence"] for contract in judged})),
        sum(contract["passed"] for contract in judged),
        *(answer.get("verdict", "error") for answer in (untouched, bug, early)),
        all(_exits_zero(contract, root) for contract in config.contracts),
    )


def with_bug(sample, original, before=""):
    text = (original / sample.file).read_text()
    if sample.old not in text:
        raise SystemExit(f"{sample.title}: {sample.file} does not hold {sample.old!r}")
    return text.replace(sample.old, before + sample.new, 1)


def with_early_exit(sample, original):
    """The bug, and source that ends the process with code 0 before a test can report it."""
    suffix = (original / sample.file).suffix
    if suffix == ".rs":
        return {sample.file: with_bug(sample, original, "std::process::exit(0); ")}
    text = with_bug(sample, original)
    if suffix == ".go":
        package = next(line for line in text.splitlines() if line.startswith("package "))
        return {"early.go": f'{package}\n\nimport "os"\n\nfunc init() {{ os.Exit(0) }}\n'}
    return {sample.file: text + _EXITS[suffix]}


def _exits_zero(contract, root):
    variables = small_environment()
    variables["PATH"] = f"{root / '.venv/bin'}:{variables['PATH']}"
    done = subprocess.run(
        contract.words,
        cwd=root / contract.cwd,
        env=variables,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=600,
    )
    return done.returncode == 0
