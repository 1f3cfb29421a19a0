"""find is followed through the tree only if it could write."""

import pytest

from contract_necromancer.necro.guard.disk import Disk


@pytest.mark.parametrize(
    "action",
    [
        "-exec grep -l gross {} +",
        r"-exec wc -l {} \; -execdir cat {} \;",
        "-exec grep -n gross {} + | head",
        r"-exec sed -n 1,5p {} \;",
        "-exec head -n1 {} + 2>/dev/null",
    ],
)
def test_a_search_that_only_reads_lists_no_folder(tree, monkeypatch, action):
    listed = []
    monkeypatch.setattr(Disk, "list_entries", lambda disk, folder: listed.append(folder) or {})
    assert tree.predict_changes(command=f"find . -name '*.py' {action}") == {}
    assert listed == []


@pytest.mark.parametrize(
    "action",
    [
        r"-exec grep -q gross {} \; -delete",
        r"-exec grep -q gross {} \; -exec rm {} +",
        r"-name x -exec wc {} + -o -name test_a.py -exec /bin/rm {} \;",
        r"""-exec sh -c 'rm "$0"' {} \;""",
        "-exec env rm {} +",
    ],
)
def test_a_search_that_also_writes_is_followed(tree, action):
    changes = tree.predict_changes(command=f"find tests -name test_a.py {action}")
    assert changes == {"tests/test_a.py": "removed"}
