"""Per-test evidence from node:test, with or without `node --test`."""

import re

from .runner import JavaScriptRunner, is_shared_setting

# Node also runs every file under test/, but each in a process of its own, which we can leave out.
_LOADED_BY_ITSELF = re.compile(r"(^|/)node\.config\.json$")


class NodeTest(JavaScriptRunner):
    name = "node-test"

    @staticmethod
    def is_loaded_by_itself(path: str) -> bool:
        return is_shared_setting(path) or bool(_LOADED_BY_ITSELF.search(path))
