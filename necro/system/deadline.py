"""One point in time that bounds listing, hashing, git and the run."""

import time
from typing import NamedTuple

from ..errors import OutOfTime


class Deadline(NamedTuple):
    at: float  # on the monotonic clock
    budget: float  # the seconds that were allowed, for messages

    @classmethod
    def after(cls, seconds: float) -> "Deadline":
        return cls(time.monotonic() + seconds, seconds)

    @property
    def remaining(self) -> float:
        return max(0.0, self.at - time.monotonic())

    def limit_to(self, seconds: float | None) -> "Deadline":
        """Return the earlier of this deadline and `seconds` from now."""
        if seconds is None or seconds >= self.remaining:
            return self
        return Deadline.after(seconds)

    def bring_forward(self, seconds: float) -> "Deadline":
        """Return a deadline that is `seconds` earlier, to leave time for what must follow."""
        return Deadline(self.at - seconds, self.budget)

    def check(self, doing: str) -> None:
        """Raise OutOfTime if the deadline has passed. `doing` completes "ran out while …"."""
        if time.monotonic() >= self.at:
            raise OutOfTime(f"the budget of {self.budget:g} s ran out while {doing}.")
