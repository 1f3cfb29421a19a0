"""Splits shell text into simple commands, well enough to see which programs and files it names."""

import re
import shlex
from collections.abc import Iterator

from .file_index import name_of

_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_KEYWORDS = frozenset({"if", "then", "else", "elif", "do", "while", "until", "!", "{", "}"})
_OWN_FOLDER = re.compile(r"""\$\(dirname +"?\$\{?(?:0|BASH_SOURCE(?:\[0\])?)\}?"?\)""")
_LINE_CHARS = 20_000


def commands(text: str, own_folder: str = ".") -> Iterator[list[str]]:
    """Each command's words, less leading assignments, keywords and redirections."""
    text = _OWN_FOLDER.sub(lambda _: own_folder, text.replace("\\\n", " "))
    for line in text.split("\n"):
        words: list[str] = []
        redirected = False
        for token in (*_tokens(line[:_LINE_CHARS]), ";"):
            if token and not token.strip("();|&"):
                if words:
                    yield words
                words = []
            elif token and not token.strip("<>&"):
                redirected = True
            elif redirected:
                redirected = False
            elif words or not (token in _KEYWORDS or is_assignment(token)):
                words.append(token)


def is_assignment(word: str) -> bool:
    return _ASSIGNMENT.match(word) is not None


def program_of(word: str) -> str:
    """A program's plain name: "python" for .venv/bin/python3.12, "jest" for bin/jest.js."""
    name = re.sub(r"(?<=.)@[\w.^~-]+$|\.[cm]?js$", "", name_of(word))
    return "python" if re.fullmatch(r"(python|pypy)[\d.]*", name) else name


def _tokens(line: str) -> list[str]:
    lexer = shlex.shlex(re.sub(r"(^|\s)#.*", "", line), posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    lexer.commenters = ""
    try:
        return list(lexer)
    except ValueError:  # a quotation that goes on in the next line
        return line.split()
