"""The one family of errors. Each message names the cause and, where there is one, the next step."""


class NecroError(Exception):
    """Something kept us from judging. It is never a pass, and is never shown as a traceback."""


class Refusal(NecroError):
    """The request is understood, and we will not or cannot do it."""


class BadFile(NecroError):
    """A file that we must read is damaged, too large or of a newer format."""

    def __init__(self, name: str, problem: str) -> None:
        super().__init__(f"{name}: {problem}")
        self.name = name
        self.problem = problem


class NewerFormat(BadFile):
    """A stored file comes from a later release, so we neither read nor replace it."""


class CannotStart(NecroError):
    """A command's program is missing or cannot be run."""


class OutOfTime(NecroError):
    """The budget ran out."""
