"""Writes necro.toml, and adds to one that the user wrote without disturbing it."""

import json
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ..contracts.config import (
    CONFIG_FILE,
    Config,
    Service,
    Waiver,
    config_to_document,
    parse_config,
)
from ..errors import BadFile, Refusal

_HEADER = "# What /necro freeze holds still. After editing this file, type /necro freeze again.\n\n"


def render_new_file(config: Config) -> str:
    document = config_to_document(config)
    tables = (f"[[contract]]\n{_render_keys(contract)}" for contract in document["contract"])
    text = _HEADER + "\n".join(tables)
    _require_meaning(text, config, "a file's name cannot be written in TOML")
    return text


def render_service(service: Service) -> str:
    """Return a table for the user to paste into necro.toml."""
    keys = {"id": service.id, "start": service.start, "ready": service.ready}
    return f"[[service]]\n{render_keys_without_tomli_w(keys)}"


def add_waiver(text: str, config: Config, tests: tuple[str, ...]) -> str:
    wanted = replace(config, waivers=(*config.waivers, Waiver(tests)))
    text = f"{text.rstrip()}\n\n[[waiver]]\n{_render_keys({'tests': list(tests)})}"
    _require_meaning(text, wanted, "add a [[waiver]] table there yourself")
    return text


def add_allow_new(text: str, config: Config) -> str:
    if all(contract.allow_new for contract in config.contracts):
        return text
    contracts = tuple(replace(contract, allow_new=True) for contract in config.contracts)
    wanted = replace(config, contracts=contracts)
    text = re.sub(r"(?m)^[ \t]*allow_new[ \t]*=.*\n?", "", text)
    text = re.sub(r"(?m)^[ \t]*\[\[[ \t]*contract[ \t]*\]\].*$", "\\g<0>\nallow_new = true", text)
    _require_meaning(text, wanted, "add allow_new = true to each contract yourself")
    return text


def _require_meaning(text: str, wanted: Config, advice: str) -> None:
    """Refuse text that cannot be saved, or that would not be read back as `wanted`."""
    try:
        text.encode()
        is_faithful = parse_config(text) == wanted
    except (BadFile, UnicodeEncodeError):
        is_faithful = False
    if not is_faithful:
        raise Refusal(f"could not write {CONFIG_FILE}: {advice}. Then type /necro freeze.")


def _render_keys(values: Mapping[str, Any]) -> str:
    try:
        import tomli_w
    except ImportError:  # Hermes installs nothing for a plugin
        return render_keys_without_tomli_w(values)
    return tomli_w.dumps(values)


def render_keys_without_tomli_w(values: Mapping[str, Any]) -> str:
    """Write TOML for the values that we have: strings, numbers, flags and lists of strings."""
    return "".join(f"{key} = {_render_value(value)}\n" for key, value in values.items())


def _render_value(value: Any) -> str:
    if isinstance(value, list):
        return "[\n" + "".join(f"    {_render_value(item)},\n" for item in value) + "]"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
