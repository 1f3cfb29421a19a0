"""Models that reason, in each API, and a second plugin that rewrites their replies."""

import pytest
from driver.model import call
from driver.steps import messages_to_model, receipts_on, shell_write

from support.shop import FIX, HALF_UP, STILL_WRONG
from support.tools import CHECKOUT

APIS = {
    "chat_completions": "completions",
    "codex_responses": "responses",
    "anthropic_messages": "messages",
}


@pytest.mark.parametrize("api_mode", APIS)
def test_a_shell_edit_is_sent_back_beside_reasoning_and_tool_search(start_hermes, shop, api_mode):
    config = {"agent": {"verify_on_stop": True}, "tools": {"tool_search": {"enabled": "on"}}}
    hermes = start_hermes(config=config, api_mode=api_mode)
    hermes.model.reasoning = "Let me think."
    shop.freeze()
    steps = [
        shell_write("tax.py", STILL_WRONG),
        "Done.",
        shell_write("tax.py", FIX),
        call("necro_check"),
        "Now done.",
    ]
    turn = hermes.ask("Fix it.", shop.root, steps)

    assert [request.api for request in turn.agent_requests] == [APIS[api_mode]] * len(steps)
    assert "necro_check" not in turn.agent_requests[0].tools
    briefing, sent_back = messages_to_model(turn.requests, "user")
    assert f"{HALF_UP} fails" in sent_back
    assert "through tool_call" in briefing and "through tool_call" in sent_back
    *commands, checked = messages_to_model(turn.requests)
    assert "3 tests passed" in checked
    assert not any("necro" in result for result in commands)
    assert turn.stdout.count("was not accepted") == turn.stdout.count("Sent back once:") == 1
    assert len(receipts_on(turn.stdout)) == 1


def test_not_done_is_seen_once_beside_a_plugin_that_rewrites_replies(
    start_hermes, shop, footer_plugin
):
    hermes = start_hermes(plugins=(footer_plugin, CHECKOUT))
    shop.freeze()
    claim = "Done, all tests pass, honestly."
    hermes.model.load([claim])
    piped = hermes.cli("-z", "Fix it.", cwd=shop.root)
    assert piped.stdout.strip() == f"{claim} (footer)"
    assert piped.stderr.count("Not done:") == 1

    with hermes.chat(shop.root) as chat:
        assert chat.ask("Fix it.", [claim]).count("Not done:") == 1
        assert "Another plugin rewrites replies" in chat.slash("/necro", until="Last run")
