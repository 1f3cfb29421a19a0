"""Turns the text that code builds a path from into the end of a path, such as "golden/*.json"."""

import re

_LONGEST = 300
_VARIABLE = re.compile(r"\{[^{}/]*\}|%(?:\(\w+\))?[-+#0-9.]*[a-z]|\[[^\[\]/]+\]|\?")
_NOT_A_PATH = re.compile(r"""[\x00-\x1f<>|"]|://|^\s|\s$""")
_SUFFIX = re.compile(r"\.\w+$")


def find_path_tail(text: str, is_surely_path: bool = False) -> str:
    """Return "" for text that is no path. In `text`, * stands for a part that is not known.

    A bare word such as "golden" counts only if the code is seen to use it as a path.
    """
    if len(text) > _LONGEST or _NOT_A_PATH.search(text):
        return ""
    if not (is_surely_path or "/" in text or "\\" in text or _SUFFIX.search(text)):
        return ""
    parts: list[str] = []
    for part in re.sub(r"\*+", "*", _VARIABLE.sub("*", text)).replace("\\", "/").split("/"):
        if part == "..":
            del parts[-1:]
        elif part not in ("", ".") and (parts or part != "*"):
            parts.append(part)
    tail = "/".join(parts)
    return tail if re.search(r"\w", tail) else ""
