"""The reply to doctor."""

from collections.abc import Sequence

from ..commands.context import Ability
from . import text


def format_diagnosis(abilities: Sequence[Ability]) -> str:
    lines = []
    for ability in abilities:
        label = text.format_message(ability.label, 400).rstrip(".")
        if ability.ok:
            lines.append(f"{label}: yes.")
        else:
            lines.append(f"{label}: NO. {text.capitalize(text.format_message(ability.fix, 600))}")
    amiss = sum(not ability.ok for ability in abilities)
    outcome = f"{text.format_count(amiss, 'thing')} to fix." if amiss else "Protection is on."
    return text.join_lines(*lines, outcome)


def encode_diagnosis(abilities: Sequence[Ability]) -> list[dict[str, object]]:
    return [
        {"label": each.label, "ok": each.ok, "fix": None if each.ok else each.fix}
        for each in abilities
    ]
