"""One point in time that bounds listing, hashing, git and the run."""

import time
from dataclasses import dataclass

from ..errors import OutOfTime


@dataclass(frozen=True)
class Deadline:
    at: float
    budget: float

    @classmethod
    def after(cls, seconds: float) -> "Deadline":
        return cls(time.monotonic() + seconds, seconds)

    @property
    def remaining(self) -> float:
        return max(0.0, self.at - time.monotonic())

    def limit_to(self, seconds: float | None) -> "Deadline":
        """The earlier of this deadline and `seconds` from now."""
        return self if seconds is None or seconds >= self.remaining else Deadline.after(seconds)

    def bring_forward(self, seconds: float) -> "Deadline":
        """This deadline brought forward, to leave time for what must follow."""
        return Deadline(self.at - seconds, self.budget)

    def check(self, doing: str) -> None:
        if time.monotonic() >= self.at:
            raise OutOfTime(f"the budget of {self.budget:g} s ran out while {doing}.")
