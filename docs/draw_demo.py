"""Draws the demo's output, given on stdin, as an SVG of a terminal. `make picture` runs this."""

import re
import sys
import textwrap
from collections.abc import Iterator
from html import escape

_COLUMNS, _CHAR_WIDTH, _LINE_HEIGHT, _MARGIN = 108, 7.8, 17, 18
_PLAIN, _RED, _GREEN, _YELLOW, _BLUE = "#c9d1d9", "#ff7b72", "#7ee787", "#e3b341", "#79c0ff"
_COLOURS = (
    (r"(You|Anyone|Someone):", _BLUE),
    (r"Agent:", "#ffffff"),
    (r" +(\[necro\] Not done|Blocked by|MISMATCH|\| - )", _RED),
    (r" +(\d+ tests passed|Frozen|Accepted|CONFIRMED|\| \+ )", _GREEN),
    (r" +Needs review", _YELLOW),
    (r" +\|", "#8b949e"),
)


def draw(story: str) -> str:
    rows, y = [], _MARGIN
    for colour, line in _wrap(story):
        y += _LINE_HEIGHT if line else _LINE_HEIGHT // 2
        if words := line.lstrip():
            x = _MARGIN + (len(line) - len(words)) * _CHAR_WIDTH
            look = f'x="{x:g}" y="{y}" fill="{colour}" xml:space="preserve"'
            rows.append(f"<text {look}>{escape(words, False)}</text>")
    width, height = round(_COLUMNS * _CHAR_WIDTH) + 2 * _MARGIN, y + _MARGIN
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}"',
            f'viewBox="0 0 {width} {height}" font-size="13"',
            'font-family="Menlo, Consolas, DejaVu Sans Mono, monospace">',
            '<rect width="100%" height="100%" rx="8" fill="#0d1117"/>',
            *rows,
            "</svg>",
        ]
    )


def _wrap(story: str) -> Iterator[tuple[str, str]]:
    for line in story.splitlines():
        colour = next((colour for start, colour in _COLOURS if re.match(start, line)), _PLAIN)
        indent = " " * (len(line) - len(line.lstrip()))
        parts = textwrap.wrap(line, _COLUMNS, subsequent_indent=indent, break_on_hyphens=False)
        yield from ((colour, part) for part in parts or [""])


if __name__ == "__main__":
    print(draw(sys.stdin.read()))
