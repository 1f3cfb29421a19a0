"""Per-test evidence from Playwright Test."""

import re

from .runner import JavaScriptRunner, is_shared_setting

_LOADED_BY_ITSELF = re.compile(
    r"(^|/)(playwright([.-][^/]+)?\.config|global[.-](setup|teardown))\.[^/]+$"
)


class Playwright(JavaScriptRunner):
    name = "playwright"

    @staticmethod
    def is_loaded_by_itself(path: str) -> bool:
        return is_shared_setting(path) or bool(_LOADED_BY_ITSELF.search(path))
