"""Per-test evidence from jest."""

import re

from .runner import JavaScriptRunner, is_shared_setting

_LOADED_BY_ITSELF = re.compile(
    r"(^|/)(__mocks__/|(jest[.-](config|setup|preset)|setupTests)\.[^/]+$)"
)


class Jest(JavaScriptRunner):
    name = "jest"

    @staticmethod
    def is_loaded_by_itself(path: str) -> bool:
        return is_shared_setting(path) or bool(_LOADED_BY_ITSELF.search(path))
