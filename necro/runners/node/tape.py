"""Per-test evidence from tape."""

from .runner import JavaScriptRunner, is_shared_setting


class Tape(JavaScriptRunner):
    name = "tape"
    selects = False

    @staticmethod
    def is_loaded_by_itself(path: str) -> bool:
        return is_shared_setting(path)
