"""Runs one function on another thread, without the slow import of concurrent.futures."""

import threading
from collections.abc import Callable
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


def start_in_background(work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> Callable[[], T]:
    """Start `work`, and return a function that waits and gives its result or raises its error."""
    results: list[T] = []
    errors: list[Exception] = []

    def run() -> None:
        try:
            results.append(work(*args, **kwargs))
        except Exception as error:
            errors.append(error)

    thread = threading.Thread(target=run, daemon=True)  # so Ctrl-C does not wait for it
    thread.start()

    def wait() -> T:
        thread.join()
        if errors:
            raise errors[0]
        return results[0]

    return wait
