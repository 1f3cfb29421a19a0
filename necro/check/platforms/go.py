"""Reads a frozen Go file's name, its build line, and the skips that rest on runtime.GOOS."""

import posixpath
import re
from collections.abc import Callable, Sequence
from functools import cache

from ...syntax.go.tokens import GoToken, find_closer, split_at, tokenize
from .inquiry import Forecast, Inquiry

_UNIX = "aix|android|darwin|dragonfly|freebsd|hurd|illumos|ios|linux|netbsd|openbsd|solaris"
_SYSTEM = f"{_UNIX}|js|plan9|wasip1|windows|zos"
_PROCESSOR = "386|amd64|arm|arm64|loong64|mips(?:64)?(?:le)?|ppc64(?:le)?|riscv64|s390x|wasm"
_FILE_NAME = re.compile(rf"(?:_({_SYSTEM}))?(?:_({_PROCESSOR}))?_test\.go$")
_BUILD_LINE = re.compile(r"^//go:build (.*)", re.MULTILINE)
_SKIP = re.compile(r"(\w+)\.Skip(f|Now)?\(")
_TESTING_PARAMETER = re.compile(r"(\w+) +\*?testing\.[TF]")
_CALL_DEPTH = 4

_Tokens = Sequence[GoToken]
_Value = str | bool | None  # None is "cannot tell"


def forecast_tests(inquiry: Inquiry) -> dict[str, Forecast]:
    target = inquiry.ask("go", "env", "GOOS", "GOARCH").split()
    if len(target) != 2:
        return {}
    read_package = cache(lambda folder: _GoPlatformPackage(inquiry, folder, *target))
    forecasts = {}
    for test in inquiry.tests:
        file, _, name = test.partition("::")
        if inquiry.is_frozen(file):
            forecasts[test] = read_package(posixpath.dirname(file)).forecast(file, name)
    return forecasts


class _GoPlatformPackage:
    """The frozen files of one folder that this platform builds."""

    def __init__(self, inquiry: Inquiry, folder: str, system: str, processor: str) -> None:
        self._inquiry = inquiry
        self._system, self._processor = system, processor
        self._bodies: dict[str, _Tokens] = {}
        self._testing_names: set[str] = set()  # a decoder, say, may have a Skip as well
        self._constants: dict[str, _Tokens] = {}
        for file in inquiry.locked.frozen.full_files:
            is_here = file.endswith(".go") and posixpath.dirname(file) == folder
            if is_here and not self._is_left_out(file):
                self._read_declarations(file)

    def forecast(self, file: str, name: str) -> Forecast:
        body = self._bodies.get(name, ())
        if self._is_left_out(file) or self._skips(body):
            return Forecast(nothing_runs=True)
        subtests = [line for line in split_at(body, ";") if re.match(r"\w+\.Run\(", _join(line))]
        return Forecast(skipped=sum(self._skips(_get_block(line)) for line in subtests))

    def _read_declarations(self, file: str) -> None:
        source = self._inquiry.read_frozen(file)
        self._testing_names.update(_TESTING_PARAMETER.findall(source))
        for declaration in split_at(tokenize(source), ";"):
            text = _join(declaration)
            if re.match(r"func\w+\(", text):
                self._bodies[declaration[1].text] = _get_block(declaration)
            elif re.match(r"const\w+=", text):
                self._constants[declaration[1].text] = declaration[3:]

    def _is_left_out(self, file: str) -> bool:
        suffixes = _FILE_NAME.search(file)
        if suffixes and any(tag and not self._has_tag(tag) for tag in suffixes.groups()):
            return True
        header = re.split(r"(?m)^package ", self._inquiry.read_frozen(file), maxsplit=1)[0]
        line = _BUILD_LINE.search(header)
        tokens = [token for token in tokenize(line[1] if line else "") if token.text != ";"]
        return _evaluate(tokens, self._has_tag) is False

    def _has_tag(self, tag: str) -> bool | None:
        if tag == "unix":
            return bool(re.fullmatch(_UNIX, self._system))
        if re.fullmatch(f"{_SYSTEM}|{_PROCESSOR}", tag):
            return tag in (self._system, self._processor)
        return None

    def _skips(self, block: _Tokens, depth: int = 0) -> bool:
        """Tell whether a block is sure to come to a skip."""
        for line in split_at(block, ";"):
            text = _join(line)
            if _SKIP.match(text) and line[0].text in self._testing_names:
                return True
            if line[0].text == "if" and (opener := _find_opener(line)):
                holds = _evaluate(line[1:opener], self._read_operand)
                closer = find_closer(line, opener)
                branch = line[opener + 1 : closer] if holds else _unwrap(line[closer + 2 :])
                if holds is not None and self._skips(branch, depth):
                    return True
                line = line if holds is None else branch
            helper = self._bodies.get(text.partition("(")[0])
            if helper and depth < _CALL_DEPTH and self._skips(helper, depth + 1):
                return True
            if any(token.text in ("return", "goto") for token in line):
                return False
        return False

    def _read_operand(self, text: str) -> _Value:
        if variable := re.fullmatch(r'os\.Getenv\("(\w+)"\)', text):
            return self._inquiry.get_variable(variable[1])
        if re.fullmatch(r'"[^"\\]*"', text):
            return text[1:-1]
        if text in self._constants:
            return _evaluate(self._constants[text], self._read_operand)
        launch = self._inquiry.launch
        facts: dict[str, _Value] = {
            "runtime.GOOS": self._system,
            "runtime.GOARCH": self._processor,
            "testing.Short()": "-short" in (*launch.argv, *launch.env.get("GOFLAGS", "").split())
            or None,
            "true": True,
            "false": False,
        }
        return facts.get(text)


def _evaluate(tokens: _Tokens, read_operand: Callable[[str], _Value]) -> _Value:
    for operator in ("||", "&&", "==", "!="):
        parts = list(split_at(tokens, operator))
        if len(parts) < 2:
            continue
        values = [_evaluate(part, read_operand) for part in parts]
        if operator in ("||", "&&") and (operator == "||") in values:
            return operator == "||"
        if None in values:
            return None
        if operator in ("||", "&&"):
            return operator == "&&"
        return (values[0] == values[1]) == (operator == "==")
    if tokens and tokens[0].text == "!":
        value = _evaluate(tokens[1:], read_operand)
        return None if value is None else not value
    if tokens and tokens[0].text == "(" and find_closer(tokens, 0) == len(tokens) - 1:
        return _evaluate(tokens[1:-1], read_operand)
    return read_operand(_join(tokens))


def _find_opener(tokens: _Tokens) -> int | None:
    return next((index for index, token in enumerate(tokens) if token.text == "{"), None)


def _get_block(tokens: _Tokens) -> _Tokens:
    """Return what is in the first pair of braces."""
    opener = _find_opener(tokens)
    return () if opener is None else tokens[opener + 1 : find_closer(tokens, opener)]


def _unwrap(otherwise: _Tokens) -> _Tokens:
    """Return the statements after an `else`, which are a block or another `if`."""
    return otherwise if otherwise and otherwise[0].text == "if" else _get_block(otherwise)


def _join(tokens: _Tokens) -> str:
    return "".join(token.text for token in tokens)
