"""What reaches the user outside the reply. The terminal and the gateway are tried in e2e/."""

from types import SimpleNamespace

import pytest

from contract_necromancer.hooks.hermes.host import HermesHost
from contract_necromancer.hooks.hermes.screen import Screen

STAMP = "Not done: a test fails."


def build_screen(shown, *, ctx=None, **callbacks):
    """`callbacks` names the agent's ways to reach the user, each of which records in `shown`."""

    def record(name):
        return lambda *args, **given: shown.append((name, args[-1].strip()))

    fields = {name: record(name) if value is True else value for name, value in callbacks.items()}
    return Screen(HermesHost(ctx), SimpleNamespace(**fields))


def build_ctx(shown, surface, ok=True):
    def post_message(text):
        shown.append(("post", text))
        return SimpleNamespace(ok=ok)

    return SimpleNamespace(post_message=post_message, session_surface=lambda: surface)


@pytest.mark.parametrize(
    ("surface", "ok", "ways"),
    [
        ("desktop", True, ["post"]),
        ("desktop", False, ["post", "interim_assistant_callback"]),
        ("cli", True, ["interim_assistant_callback"]),
    ],
)
def test_a_displaced_stamp_is_posted_where_a_post_is_seen(capfd, surface, ok, ways):
    shown = []
    screen = build_screen(shown, ctx=build_ctx(shown, surface, ok), interim_assistant_callback=True)
    screen.place_stamp("Done.", STAMP, is_pass=False)
    screen.rescue_stamp("Done. (footer)")
    assert [way for way, text in shown if STAMP in text] == ways
    assert STAMP in capfd.readouterr().err


def test_a_displaced_stamp_is_a_status_where_interim_messages_are_off():
    screen = build_screen(shown := [], status_callback=True)
    screen.place_stamp("Done.", STAMP, is_pass=False)
    screen.rescue_stamp("Done. (footer)")
    assert [(way, text.endswith(STAMP)) for way, text in shown] == [("status_callback", True)]


@pytest.mark.parametrize("is_pass", [False, True])
def test_a_messaging_chat_is_also_told_outside_the_queue_that_it_is_no_pass(is_pass):
    ways = {"interim_assistant_callback": True, "status_callback": True}
    screen = build_screen(shown := [], platform="telegram", **ways)
    screen.place_stamp("Done.", "The stamp.", is_pass=is_pass)
    screen.rescue_stamp("Done. (footer)")
    assert [way for way, _ in shown] == list(ways)[: 1 if is_pass else 2]


def test_a_stamp_that_a_later_plugin_kept_is_not_repeated(capfd):
    screen = build_screen(shown := [], interim_assistant_callback=True)
    screen.rescue_stamp(screen.place_stamp("Done.", STAMP, is_pass=False) + " (footer)")
    assert not shown and not capfd.readouterr().err


def test_a_refused_reply_is_marked_after_hermes_delivers_it_and_not_if_it_is_never_seen():
    screen = build_screen(shown := [], interim_assistant_callback=True)
    screen.mark_not_accepted()
    assert not shown
    screen.send_owed_mark()
    screen.send_owed_mark()
    unseen = build_screen(shown, ctx=build_ctx(shown, "telegram"), status_callback=True)
    unseen.mark_not_accepted()
    unseen.send_owed_mark()
    assert ["not accepted" in text for _, text in shown] == [True]


@pytest.mark.parametrize(("platform", "leads"), [("telegram", True), ("local", False)])
def test_not_done_leads_a_streamed_reply_only_where_that_can_be_edited(platform, leads):
    streamed = {"stream_delta_callback": True, "_current_streamed_assistant_text": "Done."}
    screen = build_screen(shown := [], platform=platform, **streamed)
    assert screen.place_stamp("Done.", STAMP, is_pass=False).startswith(STAMP) == leads
    assert not shown
