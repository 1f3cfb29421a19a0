"""The README's picture is what the demo prints today. If this fails, run `make picture`."""

import re
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from contract_necromancer.necro.cli import demo
from support.tools import CHECKOUT

pytestmark = pytest.mark.slow


def list_words(text):
    """Without the receipts' hashes, and the marks that newer Pythons add to a traceback."""
    return re.sub(r"\b[0-9a-f]{12}\b|\| +[~^]+\n", "", text).split()


def read_picture(svg):
    return list_words("".join(ElementTree.fromstring(svg).itertext()))


def test_the_picture_holds_every_word_of_the_demo():
    story = demo.play()
    drawing = [sys.executable, CHECKOUT / "docs/draw_demo.py"]
    assert read_picture(subprocess.check_output(drawing, input=story, text=True)) == list_words(
        story
    )
    assert read_picture((CHECKOUT / "docs/demo.svg").read_text()) == list_words(story)
