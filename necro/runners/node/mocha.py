"""Per-test evidence from mocha."""

import re

from .runner import JavaScriptRunner, is_shared_setting

_LOADED_BY_ITSELF = re.compile(r"(^|/)(\.mocharc(\.[^/]+)?|mocha\.opts)$")


class Mocha(JavaScriptRunner):
    name = "mocha"

    @staticmethod
    def is_loaded_by_itself(path: str) -> bool:
        return is_shared_setting(path) or bool(_LOADED_BY_ITSELF.search(path))
