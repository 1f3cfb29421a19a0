"""The plugin's settings, wherever a host keeps them."""

from collections.abc import Callable
from typing import Any, NamedTuple

from .. import limits


class Settings(NamedTuple):
    gate_budget_seconds: float = limits.GATE_BUDGET_SECONDS
    check_budget_seconds: float = limits.CHECK_BUDGET_SECONDS
    hold_stream: bool = False
    stamp_done_claims: bool = True
    send_back_shell_edits: bool = True


def read_settings(look_up: Callable[[str], object]) -> tuple[Settings, list[str]]:
    """Return the settings, and a warning for each bad value, which gives way to the default."""
    values: dict[str, Any] = {}
    warnings = []
    for name, default in Settings._field_defaults.items():
        if (value := look_up(name)) is None:
            continue
        if isinstance(default, bool):
            is_valid, wanted = isinstance(value, bool), "true or false"
        else:
            is_valid, wanted = is_seconds(value), "a number above zero"
        if is_valid:
            values[name] = value
        else:
            shown = str(default).lower().removesuffix(".0")
            warnings.append(
                f"The setting {name} must be {wanted}, not {value!r:.40}, so it is {shown}."
            )
    return Settings(**values), warnings


def is_seconds(value: Any) -> bool:
    return type(value) in (int, float) and bool(0 < value < 1e9)
