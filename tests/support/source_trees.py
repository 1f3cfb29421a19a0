"""Small projects for the readers of syntax."""

from textwrap import dedent

from contract_necromancer.necro.syntax.base import SourceTree
from contract_necromancer.necro.syntax.table import find_reader


def write_tree(root, files):
    for path, text in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(dedent(text).encode(errors="surrogateescape"))
    return SourceTree(root, list(files))


def read_module(root, files, path):
    return find_reader(path).read_module(write_tree(root, files), path)


def find_change(root, files, path, text):
    """Take the outline of one of the files, give it this text, and name any other change."""
    reader = find_reader(path)
    outline = reader.build_outline(path, dedent(files[path]))
    return reader.find_other_change(write_tree(root, {**files, path: text}), path, outline)
