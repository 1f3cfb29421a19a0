"""What the source says of a crate's tests, where their run cannot."""

import json
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path

from ..shim.selection import source_text

TEST_ATTRIBUTE = re.compile(r"#\[(?:\w+::)*(?:test|rstest)\b")
_CONDITION = re.compile(r"\bcfg(?!\(test\))")
_WORKSPACE = {"--workspace", "--all"}
_NARROWS_NOTHING = re.compile(
    r"t|test|-[qvr]|--(?:workspace|all(?:-\w+)?|tests|locked|offline|frozen|release|quiet|verbose"
    r"|no-fail-fast|no-?capture|test-threads=\d+|)"
)


def sure_to_report(args: list[str]) -> list[Path]:
    """The root file of each target whose tests this command runs, once everything compiles."""
    if not all(map(_NARROWS_NOTHING.fullmatch, args)):
        return []
    command = ["cargo", "metadata", "--no-deps", "--offline", "--format-version=1"]
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=True)
        metadata = json.loads(done.stdout)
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
    return [root for root in roots if _always_has_tests(source_text(root))]


def ignored_in(root: Path, test: str) -> Path | None:
    """The file that says #[ignore] for this test of the target whose root file is given."""
    *_, innermost = _module_files(root, test.split("::")[:-1])
    return innermost if "ignore" in source_text(innermost) else None


def _always_has_tests(text: str) -> bool:
    code = re.sub(r"//.*", "", text)
    return bool(TEST_ATTRIBUTE.search(code)) and not _CONDITION.search(code) and "/*" not in code


def _module_files(root: Path, modules: list[str]) -> Iterator[Path]:
    """Outermost first. A module that is written inline has no file."""
    yield root
    folder = root.parent
    for module in modules:
        folder /= module.removeprefix("r#")
        yield from filter(Path.is_file, (Path(f"{folder}.rs"), folder / "mod.rs"))
