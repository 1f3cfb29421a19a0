"""Writes necro.toml, and adds to one that a person wrote without disturbing it."""

import json
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ..contracts.config import CONFIG_FILE, Config, Waiver, config_to_document, parse_config
from ..errors import BadFile, Refusal

_HEADER = "# What /necro freeze holds still. After editing this file, type /necro freeze again.\n\n"


def render_new_file(config: Config) -> str:
    document = config_to_document(config)
    tables = (f"[[contract]]\n{_keys(contract)}" for contract in document["contract"])
    return _checked(_HEADER + "\n".join(tables), config, "a file's name cannot be written in TOML")


def with_waiver(text: str, config: Config, tests: tuple[str, ...]) -> str:
    wanted = replace(config, waivers=(*config.waivers, Waiver(tests)))
    added = f"{text.rstrip()}\n\n[[waiver]]\n{_keys({'tests': list(tests)})}"
    return _checked(added, wanted, "add a [[waiver]] table there yourself")


def with_allow_new(text: str, config: Config) -> str:
    if all(contract.allow_new for contract in config.contracts):
        return text
    wanted = replace(config, contracts=tuple(replace(c, allow_new=True) for c in config.contracts))
    text = re.sub(r"(?m)^[ \t]*allow_new[ \t]*=.*\n?", "", text)
    text = re.sub(r"(?m)^[ \t]*\[\[[ \t]*contract[ \t]*\]\].*$", "\\g<0>\nallow_new = true", text)
    return _checked(text, wanted, "add allow_new = true to each contract yourself")


def _checked(text: str, wanted: Config, otherwise: str) -> str:
    try:
        text.encode()
        if parse_config(text) == wanted:
            return text
    except (BadFile, UnicodeEncodeError):
        pass
    raise Refusal(f"could not write {CONFIG_FILE}: {otherwise}. Then type /necro freeze.")


def _keys(values: Mapping[str, Any]) -> str:
    try:
        import tomli_w
    except ImportError:  # Hermes installs nothing for a plugin
        return render_keys_without_tomli_w(values)
    return tomli_w.dumps(values)


def render_keys_without_tomli_w(values: Mapping[str, Any]) -> str:
    """Enough TOML for our strings, numbers, flags and lists of strings."""

    def written(value: Any) -> str:
        if isinstance(value, list):
            return "[\n" + "".join(f"    {written(item)},\n" for item in value) + "]"
        return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")

    return "".join(f"{key} = {written(value)}\n" for key, value in values.items())
