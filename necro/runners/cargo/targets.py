"""What the source says of a crate's tests, where their run cannot."""

import json
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path

from ..shim.selection import read_source

TEST_ATTRIBUTE = re.compile(r"#\[(?:\w+::)*(?:test|rstest)\b")
_CONDITION = re.compile(r"\bcfg(?!\(test\))")
_WORKSPACE = {"--workspace", "--all"}
_NARROWS_NOTHING = re.compile(
    r"t|test|-[qvr]|--(?:workspace|all(?:-\w+)?|tests|locked|offline|frozen|release|quiet|verbose"
    r"|no-fail-fast|no-?capture|test-threads=\d+|)"
)


def list_sure_to_report(args: list[str]) -> list[Path]:
    """Return the root file of each target whose tests this command runs, once all compiles."""
    if not all(map(_NARROWS_NOTHING.fullmatch, args)):
        return []
    command = ["cargo", "metadata", "--no-deps", "--offline", "--format-version=1"]
    try:
        result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=True)
        metadata = json.loads(result.stdout)
        members = metadata["workspace_members"]
        if len(members) > 1 and not _WORKSPACE.intersection(args):
            members = metadata["workspace_default_members"]  # since cargo 1.71
        roots = [
            Path(target["src_path"])
            for package in metadata["packages"]
            for target in package["targets"]
            if package["id"] in members and target["test"] and not target.get("required-features")
        ]
    except (OSError, subprocess.CalledProcessError, ValueError, KeyError):
        return []
    return [root for root in roots if _has_unconditional_tests(read_source(root))]


def find_ignoring_file(root: Path, test: str) -> Path | None:
    """Return the file that says #[ignore] for a test. `root` is its target's root file."""
    *_, innermost = _list_module_files(root, test.split("::")[:-1])
    return innermost if "ignore" in read_source(innermost) else None


def _has_unconditional_tests(text: str) -> bool:
    code = re.sub(r"//.*", "", text)
    return bool(TEST_ATTRIBUTE.search(code)) and not _CONDITION.search(code) and "/*" not in code


def _list_module_files(root: Path, modules: list[str]) -> Iterator[Path]:
    """Yield the modules' files, outermost first. A module that is written inline has no file."""
    yield root
    folder = root.parent
    for module in modules:
        folder /= module.removeprefix("r#")
        yield from filter(Path.is_file, (Path(f"{folder}.rs"), folder / "mod.rs"))
