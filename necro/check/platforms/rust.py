"""Reads the cfg and ignore attributes of frozen Rust files.

Only the target counts. A feature comes from Cargo.toml, and any other name may come from build.rs.
"""

import posixpath
import re
from collections.abc import Iterator

from ...runners.cargo.output import SHOULD_PANIC
from ...runners.shim.selection import read_source
from .inquiry import Forecast, Inquiry
from .items import split_items

_ATTRIBUTE = re.compile(r'#(!?)\[((?:"(?:\\.|[^"\\])*"|[^]"])*)\]')
_TOKEN = re.compile(r'\w+(?:\s*=\s*"(?:\\.|[^"\\])*")?|[()]')
_TARGET = re.compile(
    r"unix|windows|target_(os|family|arch|abi|vendor|endian|pointer_width|has_atomic|env)=.*"
)


def forecast_tests(inquiry: Inquiry) -> dict[str, Forecast]:
    facts = set(inquiry.ask("rustc", "--print", "cfg").split())
    if not facts or any(word.startswith("--target") for word in inquiry.launch.argv):
        return {}
    crates = _Crates(inquiry, facts)
    forecasts = {}
    for test in inquiry.tests:
        file, _, name = test.partition("::")
        path = name.removesuffix(SHOULD_PANIC).split("::")
        is_off = crates.is_off_in_file(file, posixpath.dirname(file), path)
        forecasts[test] = Forecast(nothing_runs=is_off)
    return forecasts


class _Crates:
    def __init__(self, inquiry: Inquiry, facts: set[str]) -> None:
        self._inquiry = inquiry
        self._facts = facts

    def is_off_in_file(self, file: str, folder: str, path: list[str]) -> bool:
        """Tell whether a frozen file turns off the test at a path. `folder` has its modules."""
        text = read_source(self._inquiry.command.project.root / file)
        return self._is_off(text, self._inquiry.is_frozen(file), folder, path)

    def _is_off(self, text: str, is_frozen: bool, folder: str, path: list[str]) -> bool:
        name, *rest = path
        keyword = "mod" if rest else "fn"
        verdicts = []
        for head, body in split_items(text):
            attributes = _ATTRIBUTE.findall(head) if is_frozen else []
            turned_off = [is_inner for is_inner, words in attributes if self._turns_off(words)]
            if any(turned_off):
                return True
            if not re.search(rf"\b{keyword}\s+{re.escape(name)}\b", _ATTRIBUTE.sub("", head)):
                continue
            inner = posixpath.join(folder, name.removeprefix("r#"))
            if turned_off or not rest:
                verdicts.append(bool(turned_off))
            elif body is not None:
                verdicts.append(self._is_off(body, is_frozen, inner, rest))
            else:
                files = (f"{inner}.rs", f"{inner}/mod.rs")
                verdicts.append(any(self.is_off_in_file(file, inner, rest) for file in files))
        return bool(verdicts) and all(verdicts)

    def _turns_off(self, attribute: str) -> bool:
        tokens = (re.sub(r"\s*=\s*", "=", token, count=1) for token in _TOKEN.findall(attribute))
        name = next(tokens, "")
        if name not in ("cfg", "cfg_attr"):
            return name.partition("=")[0] == "ignore"
        next(tokens, "")
        holds = self._evaluate(next(tokens, ""), tokens)
        if name == "cfg":
            return holds is False
        return bool(holds) and any(token.partition("=")[0] == "ignore" for token in tokens)

    def _evaluate(self, first: str, tokens: Iterator[str]) -> bool | None:
        """Take one predicate from the tokens. Return None if it rests on more than the target."""
        if first not in ("all", "any", "not"):
            if _TARGET.fullmatch(first):
                return first in self._facts
            return True if first == "test" else None
        next(tokens, "")
        values = []
        while (token := next(tokens, ")")) != ")":
            values.append(self._evaluate(token, tokens))
        deciding = first != "all"
        if deciding in values:
            return first == "any"
        return None if None in values else first != "any"
