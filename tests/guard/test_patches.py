"""What the guard predicts for write_file, and for both forms of patch."""

from types import SimpleNamespace

import pytest
from tools.patch_parser import apply_v4a_operations, parse_v4a_patch

from contract_necromancer.hooks.hermes.tool_names import translate_call
from contract_necromancer.necro.guard.predict import predict_effects

PATCHES = [
    "*** Begin Patch\n*** Add File: tests/new.py\n+a\n+b\n*** End Patch",
    "***Delete File: app.py\n***Move File: conf.toml -> tests/conf.toml",
    '*** Update File: conf.toml\n@@\n [project]\n-name = "tax"\n+name = "vat"\n'
    '@@\n-opts = "-q"\n+opts = ""',
    "*** Update File: conf.toml\n@@ [tool] @@\n+first = 1\n@@\n+last = 2",
    "*** Delete File: conf.toml\n*** Begin Patch\n*** Delete File: empty.txt\n"
    "*** End Patch\n*** Delete File: app.py",
    "*** Add File: notes.md\n+*** Delete File: app.py",
]


def make_file_operations(root):
    """Return the file operations that Hermes's patch applier asks for."""

    def read(name):
        exists = (root / name).exists()
        return SimpleNamespace(error=not exists, content=exists and (root / name).read_text())

    def succeed(_):
        return SimpleNamespace(error=None)

    return SimpleNamespace(
        read_file_raw=read,
        write_file=lambda name, text: succeed((root / name).write_text(text)),
        delete_file=lambda name: succeed((root / name).unlink()),
        move_file=lambda name, new: succeed((root / name).rename(root / new)),
    )


@pytest.mark.parametrize("patch", PATCHES)
def test_agrees_with_hermes(tree, patch):
    predicted = tree.predict_files("patch", mode="patch", patch=patch)
    assert apply_v4a_operations(parse_v4a_patch(patch)[0], make_file_operations(tree.root)).success
    assert predicted == tree.read_files()


def test_write_file_gives_the_path_without_dots(tree):
    call = translate_call("write_file", {"path": "./tests/../app.py", "content": "x"}, tree.root)
    (effect,) = predict_effects(call)
    assert (effect.path, effect.content) == (tree.root / "app.py", "x")


def test_replace_needs_a_unique_match_unless_told_otherwise(tree):
    args = {"path": "app.py", "old_string": "net", "new_string": "n"}
    assert tree.predict_changes("patch", **args) == {"app.py": None}
    everywhere = tree.predict_changes("patch", **args, replace_all=True)
    assert everywhere == {"app.py": "def gross(n):\n    return n\n"}


def test_the_host_may_bring_its_own_matcher(tree):
    def replace_ignoring_case(content, old, new, replace_all):
        return content.replace(old.lower(), new)

    args = {"path": "app.py", "old_string": "GROSS", "new_string": "g"}
    (effect,) = predict_effects(translate_call("patch", args, tree.root), replace_ignoring_case)
    assert effect.content == "def g(net):\n    return net\n"
