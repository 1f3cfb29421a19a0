"""How the guard represents what it cannot tell, and when it stops trying."""

# A Unicode noncharacter. Text that holds it is not known, and nor is anything joined from it.
UNKNOWN = "\ufdd0"

Truth = bool | None  # None where it cannot be known

MAX_STEPS = 200_000  # for one tool call; a step is a token, a node or a folder entry
CHARS_PER_STEP = 200
MAX_DEPTH = 40  # of brackets, wrappers or calls inside each other


class GiveUp(Exception):
    """The rest of the call cannot be read, or would take too long to work out."""


def is_known(text: str) -> bool:
    return UNKNOWN not in text


def negate(truth: Truth) -> Truth:
    return None if truth is None else not truth


class Budget:
    """Counts the work done for one call, and raises GiveUp when there has been too much."""

    def __init__(self) -> None:
        self._left = float(MAX_STEPS)

    def spend(self, steps: float = 1) -> None:
        self._left -= steps
        if self._left < 0:
            raise GiveUp

    def spend_chars(self, count: int) -> None:
        self.spend(1 + count / CHARS_PER_STEP)

    def pay_for(self, text: str) -> str:
        """Spend what it costs to copy the text, and return the text."""
        self.spend_chars(len(text))
        return text
