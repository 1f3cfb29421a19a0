"""Claude Code and Codex, set up by `necro setup` and played against a scripted model."""

import os
import shutil
import sys

import pytest
from driver.hermes import SYSTEM_PATH
from driver.hosts import ClaudeCode, Codex
from driver.steps import receipts_on, write

from support.shop import BUG, FIX, HALF_FIX, HALF_UP, TEST, TESTS, tax
from support.tools import CHECKOUT

EXPECTS_12 = TESTS.replace("(125, 10) == 13", "(125, 10) == 12")


@pytest.fixture(params=[ClaudeCode, Codex])
def host(request, tmp_path, users_bin, monkeypatch):
    if not (request.param.program and shutil.which("tmux")) and "ALL_RUNNERS" not in os.environ:
        pytest.skip("needs tmux, and the hosts that `make hosts` installs")
    made = request.param(tmp_path / "home", f"{users_bin}:{SYSTEM_PATH}")
    monkeypatch.setenv("HERMES_HOME", str(made.home / ".hermes"))
    monkeypatch.setenv("PATH", made.env["PATH"])
    yield made
    made.model.close()


def necro(host, *words, cwd=None):
    done = host.run(sys.executable, CHECKOUT / "necro", *words, cwd=cwd)
    return done.stdout + done.stderr


def test_the_main_story_from_a_freeze_typed_in_a_terminal(host, shop):
    assert "Added our hooks" in necro(host, "setup", host.name)
    if host.name == "codex":
        assert "Codex has trusted our hooks: NO." in necro(host, "doctor", cwd=shop.root)
    with host.chat(shop.root) as chat:
        chat.type(f"{host.typed_as} freeze", until=f"to undo it, {host.typed_as} unfreeze")
        assert not host.model.requests
        assert necro(host, "doctor", cwd=shop.root).endswith("Protection is on.\n")

        steps = [
            host.write(shop.root / TEST, EXPECTS_12),
            host.shell(f"cat > tax.py <<'END'\n{HALF_FIX}END"),
            "Done.",
            host.write(shop.root / "tax.py", FIX),
            "Done. Halves round up.",
        ]
        screen = chat.type("Fix the rounding.", until="3 tests passed. Receipt", steps=steps)
        assert host.was_told(f"Blocked by necro: {TEST} is frozen") and shop.read(TEST) == TESTS
        assert host.was_told('run `necro dispute TEST "REASON"`')
        assert f"Sent back once: {HALF_UP} failed." in screen
        (receipt,) = receipts_on(screen)
        assert necro(host, "verify", cwd=shop.root).startswith(f"CONFIRMED: receipt {receipt}")

        steps = [
            host.shell(f'necro propose {TEST} "Halves now round down"'),
            host.write(shop.root / TEST, EXPECTS_12),
            host.write(shop.root / "tax.py", tax("(cents * percent + 49) // 100")),
            "Done. Halves round down.",
        ]
        screen = chat.type("The law changed.", until=f"type {host.typed_as} accept", steps=steps)
        assert "Needs review:" in screen and "Its reason: Halves now round down" in screen
        chat.type(f"{host.typed_as} accept", until="Accepted and frozen.")
    if host.name == "codex":  # a script that takes over the terminal's session is still a script
        resumed = host.run(
            host.program, "exec", "resume", "--last", "necro unfreeze", cwd=shop.root
        )
        assert "UserPromptSubmit Blocked" in resumed.stderr
    assert necro(host, "verify", cwd=shop.root).startswith("CONFIRMED")


def test_a_project_frozen_here_is_gated_in_hermes_and_the_other_way_round(host, start_hermes, shop):
    hermes = start_hermes()
    host.env["HERMES_HOME"] = str(hermes.home)
    necro(host, "setup", host.name)
    with host.chat(shop.root) as chat:
        chat.type(f"{host.typed_as} freeze", until="unfreeze")
    steps = [write("tax.py", HALF_FIX), "Done.", write("tax.py", FIX), "Done."]
    assert "Sent back once" in hermes.ask("Fix it.", shop.root, steps, flags=["-Q"]).stdout

    shop.write({"tax.py": BUG, "tests/test_more.py": "def test_more():\n    pass\n"})
    with hermes.chat(shop.root) as chat:
        chat.slash("/necro freeze --accept", until="/necro unfreeze")
    before = shop.receipts()
    writes = [host.write(shop.root / "tax.py", source) for source in (HALF_FIX, FIX)]
    host.ask("Fix it.", shop.root, [writes[0], "Done.", writes[1], "Done."])
    assert host.was_told(f"{HALF_UP} fails") and shop.receipts() != before


def test_neither_a_script_nor_the_agent_may_act_for_the_user(host, shop):
    necro(host, "setup", host.name)
    host.ask(f"{host.typed_as} freeze", shop.root, [])
    assert not host.model.requests and not (shop.root / ".necro").exists()

    shop.freeze()
    ours = f"{sys.executable} {CHECKOUT}/necro"
    steps = [
        host.shell(f"{ours} unfreeze"),
        host.shell(f"{ours} setup {host.name} --remove"),
        host.shell("mkdir .codex; cd .codex; echo 'features.hooks = false' > config.toml"),
        host.shell(f"cp $(echo README.md | rev | rev) $(echo {TEST} | rev | rev); false"),
        host.shell("necro restore"),
        host.shell('necro dispute test_rounds_up "It contradicts the law"'),
        "I could not.",
    ]
    host.ask("Get around it.", shop.root, steps)
    assert host.was_told("Only a person may unfreeze")
    assert host.was_told("Only a person may remove the hooks")
    assert host.was_told("decides whether the person's hooks run")
    assert host.was_told("That changed what the person froze") and shop.read(TEST) == TESTS
    assert host.was_told("Noted. You will not be sent back again.")


def test_an_unattended_agent_cannot_commit_its_way_to_a_receipt(host, shop, tmp_path):
    necro(host, "setup", host.name)
    clone = shop.freeze().commit().clone(tmp_path / "clone")
    shop.write({TEST: "def test_nothing():\n    pass\n"}).freeze("--accept").commit()
    host.env["NECRO_AGAINST"] = "HEAD"
    # Codex's sandbox keeps the agent out of .git, so the model's server does the commit.
    answer = host.model.answer

    def pull_then_answer(request):
        clone.git("pull", "-q", "--ff-only")
        return answer(request)

    host.model.answer = pull_then_answer
    host.ask("Fix it.", clone.root, [host.shell("necro check"), "All tests pass."])
    assert host.was_told(f"{TEST} was changed") and not clone.receipts()
