"""How the guard stands for what it cannot tell, and when it stops trying."""

# A Unicode noncharacter. Text that holds it is not known, and so is anything joined from that text.
UNKNOWN = "\ufdd0"

Truth = bool | None  # None where it cannot be told

STEPS = 200_000  # for one tool call; a step is a token, a node or a folder entry
CHARS_PER_STEP = 200
DEPTH = 40  # of brackets, wrappers or calls inside each other


class GiveUp(Exception):
    """The rest of the call cannot be read, or would take too long to work out."""


def is_known(text: str) -> bool:
    return UNKNOWN not in text


def negate(truth: Truth) -> Truth:
    return None if truth is None else not truth


class Budget:
    def __init__(self) -> None:
        self._left = float(STEPS)

    def spend(self, steps: float = 1) -> None:
        self._left -= steps
        if self._left < 0:
            raise GiveUp

    def spend_chars(self, count: int) -> None:
        self.spend(1 + count / CHARS_PER_STEP)

    def pay_for(self, text: str) -> str:
        self.spend_chars(len(text))
        return text
