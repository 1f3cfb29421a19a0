"""The plugin's settings, wherever a host keeps them."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any

from .. import limits


@dataclass(frozen=True)
class Settings:
    gate_budget_seconds: float = limits.GATE_BUDGET_SECONDS
    check_budget_seconds: float = limits.CHECK_BUDGET_SECONDS
    hold_stream: bool = False
    stamp_done_claims: bool = True
    send_back_shell_edits: bool = True


def read_settings(look_up: Callable[[str], object]) -> tuple[Settings, list[str]]:
    """Return the settings, and a warning for each bad value, which gives way to the default."""
    values: dict[str, Any] = {}
    warnings = []
    for field in fields(Settings):
        if (value := look_up(field.name)) is None:
            continue
        if isinstance(field.default, bool):
            is_valid, wanted = isinstance(value, bool), "true or false"
        else:
            is_valid, wanted = is_seconds(value), "a number above zero"
        if is_valid:
            values[field.name] = value
        else:
            default = str(field.default).lower().removesuffix(".0")
            warnings.append(
                f"The setting {field.name} must be {wanted}, not {value!r:.40}, so it is {default}."
            )
    return Settings(**values), warnings


def is_seconds(value: Any) -> bool:
    return type(value) in (int, float) and bool(0 < value < 1e9)
