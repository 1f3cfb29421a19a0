"""The plugin's settings. A bad value gives the default, and a remark for status."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from typing import Any

from .. import limits

_ANSWER_SECONDS = 3.0  # what a hook needs beyond the gate's budget


@dataclass(frozen=True)
class Settings:
    gate_budget_seconds: float = limits.GATE_BUDGET_SECONDS
    check_budget_seconds: float = limits.CHECK_BUDGET_SECONDS
    hold_stream: bool = False
    stamp_done_claims: bool = True
    send_back_shell_edits: bool = True


def read(lookup: Callable[[str], object], hook_limit: float | None) -> tuple[Settings, list[str]]:
    """`hook_limit` is how long Hermes waits for a hook, where it ever gives up."""
    values: dict[str, Any] = {}
    remarks = []
    for field in fields(Settings):
        if (value := lookup(field.name)) is None:
            continue
        is_switch = isinstance(field.default, bool)
        if isinstance(value, bool) if is_switch else is_seconds(value):
            values[field.name] = value
        else:
            wanted = "true or false" if is_switch else "a number above zero"
            default = str(field.default).lower().removesuffix(".0")
            remarks.append(
                f"The setting {field.name} must be {wanted}, not {value!r:.40}, so it is {default}."
            )
    settings = Settings(**values)
    if hook_limit is None or settings.gate_budget_seconds <= hook_limit - _ANSWER_SECONDS:
        return settings, remarks
    budget = max(hook_limit - _ANSWER_SECONDS, hook_limit / 2)
    remarks.append(
        f"Hermes waits {hook_limit:g} s for a hook, so the gate has {budget:g} s. "
        "For more, raise plugins.hook_callback_timeout."
    )
    return replace(settings, gate_budget_seconds=budget), remarks


def is_seconds(value: Any) -> bool:
    return type(value) in (int, float) and bool(0 < value < 1e9)
