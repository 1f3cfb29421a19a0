"""What the plugin can and cannot do on this Hermes, as it is set up."""

from pathlib import Path

from ...necro.commands.context import Ability
from ...necro.report.text import capitalize
from .host import HermesHost

_ONLY_STAMPED = "An edit made by shell is checked for the stamp, but the agent is not sent back: "
_SETTING_IS_OFF = f"{_ONLY_STAMPED}the setting send_back_shell_edits is false."
_NO_WAY_BACK = f"{_ONLY_STAMPED}this Hermes gives no way to. Look for an update of the plugin."
_NO_HERMES_NECRO = " Until then `hermes necro` does not exist. In its place, run: python3 {folder}"
_OTHER_REWRITER = (
    "Another plugin rewrites replies before this one. When it does, the stamp comes in a message "
    "of its own, or on stderr. To have it in the reply, disable that plugin."
)
_CANNOT_HOLD = (
    "The setting hold_stream has no effect, as this Hermes lacks it. Update Hermes, "
    "or run: hermes config set display.streaming false"
)
_VERIFY_ON_STOP = (
    "Hermes's own agent.verify_on_stop sends the agent back as well. "
    "To turn it off, run: hermes config set agent.verify_on_stop false"
)


def list_abilities(host: HermesHost) -> list[Ability]:
    """Return what this host can do, with the fix for each thing that it cannot."""
    settings, warnings = host.load_settings()
    abilities = [
        Ability("The plugin is loaded in Hermes", ok=True),
        _judge("It sees the agent's work", _explain_unseen(host)),
        _judge("It sends the agent back after a shell edit", _explain_no_send_back(host)),
        _judge("It puts the stamp in the reply", _explain_rewriter(host)),
        _judge("It uses the settings as they are", " ".join(warnings)),
    ]
    if settings.hold_stream:
        fix = "" if host.can_hold_stream else _CANNOT_HOLD
        abilities.append(_judge("It holds a reply until it is stamped", fix))
    return abilities


def list_warnings(host: HermesHost) -> list[str]:
    """Return what `status` should say about this host."""
    warnings = [ability.fix for ability in list_abilities(host) if not ability.ok]
    if host.ask("agent.verification_stop:verify_on_stop_enabled"):
        warnings.append(_VERIFY_ON_STOP)
    return warnings


def _judge(label: str, fix: str) -> Ability:
    return Ability(label, ok=not fix, fix=fix)


def _explain_unseen(host: HermesHost) -> str:
    if (unseen := host.why_unseen) is None:
        return ""
    fix = f"No reply can be checked. {capitalize(unseen.reason)}"
    if host.is_in_separate_process:
        fix += _NO_HERMES_NECRO.format(folder=Path(__file__).resolve().parents[2] / "necro")
    return fix


def _explain_no_send_back(host: HermesHost) -> str:
    if not host.settings.send_back_shell_edits:
        return _SETTING_IS_OFF
    if host.is_in_separate_process:
        return f"{_ONLY_STAMPED}Hermes runs plugins in a separate process."
    return "" if host.lists_edits else _NO_WAY_BACK


def _explain_rewriter(host: HermesHost) -> str:
    hooks = getattr(host.ask("hermes_cli.plugins:get_plugin_manager"), "_hooks", {})
    names = [getattr(each, "__name__", "") for each in hooks.get("transform_llm_output", ())]
    return _OTHER_REWRITER if "necro_transform_llm_output" in names[1:] else ""
