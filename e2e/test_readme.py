"""The README's first screen, followed as it is written."""

import re
import subprocess

from driver.steps import receipts_on, write

from support.project import Project
from support.shop import FIX
from support.tools import CHECKOUT

README = (CHECKOUT / "README.md").read_text()
INSTALL, TYPED, VERIFY, DEMO = re.findall(r"```(?:sh|text)\n(.*?)```", README, re.DOTALL)


def test_the_quick_start_leads_to_a_confirmed_receipt(start_hermes, shop, tmp_path):
    hermes = start_hermes(plugins=())
    clone = Project(CHECKOUT).clone(tmp_path / "clone")
    (tools := tmp_path / "bin").mkdir()
    (tools / "hermes").symlink_to(hermes.executable)

    def run(commands, folder):
        env = {**hermes.env, "PATH": f"{tools}:{hermes.env['PATH']}"}
        return subprocess.check_output(["sh", "-ec", commands], cwd=folder, env=env, text=True)

    run(INSTALL, clone.root)
    freeze, prompt = TYPED.splitlines()
    with hermes.chat(shop.root) as chat:
        chat.slash(freeze, until="/necro unfreeze")
        (receipt,) = receipts_on(chat.ask(prompt, [write("tax.py", FIX), "Done."]))
    assert run(VERIFY, shop.root).startswith(f"CONFIRMED: receipt {receipt}")


def test_the_demo_prints_what_the_readme_shows(hermes):
    def steady(story):
        """Without the receipt's hash, and the marks that newer Pythons add to a traceback."""
        return re.sub(r"\b[0-9a-f]{12}\b| +\| +[~^]+\n", "", story)

    assert steady(hermes.cli("necro", "demo").stdout) == steady(DEMO)
