"""What the first release stored still opens, and each command answers what it answered then.

first-release.toml holds a project and its plugin data as commit da4f407 left them, and what that
commit answered in each scenario. Never record it again with later code.

JSON fields, exit codes and verdicts are promises, and wording is not. So a message must give the
same verdict, and still name the paths, tests, counts and receipts that it named then.
"""

import hashlib
import hmac
import json
import re
import shutil
import tomllib
from pathlib import Path

import pytest

from support.agent import Agent
from support.project import Project, holds
from support.tools import write_files

RECORDED = tomllib.loads(Path(__file__).with_name("first-release.toml").read_text())
FIRST_RECEIPT = next(Path(path).stem for path in RECORDED["project"] if "receipts/" in path)


def seal(record, root):
    body = {key: value for key, value in record.items() if key != "seal"}
    message = f"{root}\0{json.dumps(body, indent=1, sort_keys=True)}\n"
    return hmac.new(RECORDED["plugin_data"]["key"].encode(), message.encode(), "sha256").hexdigest()


class FirstRelease:
    """The stored state, unpacked. Each public method is a step that a scenario can take."""

    def __init__(self, root, home):
        self.project = Project(root, RECORDED["project"])
        self.project.git("init", "-q", "-b", "main")  # no commit, so that only copies can restore
        self.plugin_data = home / "plugin-data/contract-necromancer"
        name = hashlib.sha256(bytes(self.project.root)).hexdigest()[:20]
        self.project_data = self.plugin_data / "projects" / name
        write_files(self.plugin_data, RECORDED["plugin_data"])
        write_files(self.project_data, RECORDED["project_data"])
        # An approval is sealed to its folder. That seal is all that unpacking changes.
        approvals = self.project_data / "approvals.json"
        record = json.loads(approvals.read_text())
        assert record["seal"] == seal(record, RECORDED["root"])
        moved = seal(record, self.project.root)
        approvals.write_text(approvals.read_text().replace(record["seal"], moved))
        self.agent = Agent(self.project.root)

    def terminal(self, command):
        code, text = self.project.cli(*command.split())
        return f"{text}\nexit code {code}"

    def chat(self, command):
        return self.project.chat(command)

    def edit(self, path, old, new):
        assert old in self.project.read(path)
        self.project.write({path: self.project.read(path).replace(old, new)})

    def write(self, path, content):
        self.project.write({path: content})

    def remove(self, path):
        self.project.remove(path)

    def commit(self):
        self.project.commit()

    def move_to_another_machine(self):
        shutil.rmtree(self.plugin_data)

    def begin_turn(self):
        return self.agent.begin().briefing["context"]

    def agent_writes(self, path, content):
        return self.agent.write(path, content)

    def agent_edits_unseen(self, path, old, new):
        return self.agent.script(lambda: self.edit(path, old, new))

    def agent_calls(self, tool):
        return json.dumps(self.agent.tool(tool))

    def gate(self):
        return self.agent.gate()

    def stamp(self, reply):
        return self.agent.stamp(reply)

    def take(self, step):
        """Return the step's answer, less what differs from run to run."""
        action, *arguments = step["do"]
        answer = getattr(self, action)(*arguments) or ""
        answer = re.sub(rf"{re.escape(str(self.project_data))}/displaced/[\w-]+", "<kept>", answer)
        for name in {path.stem for path in self.project.receipts()} - {FIRST_RECEIPT}:
            answer = answer.replace(name, "<new receipt>").replace(name[:12], "<new receipt>")
        return answer.replace(str(self.project.root), "<project>")


VERDICT = re.compile(
    r"^(?:\[necro\] )?(Not done|Not checked|Not frozen|Nothing is frozen|Frozen and approved|Frozen"
    r"|Unfrozen|Approved|Blocked by necro|CONFIRMED|MISMATCH|SUPERSEDED|HASHES MATCH|UNCHECKED"
    r"|Last run: \w+|Receipt|exit code \d)|(?<=\. )(Receipt) ",
    re.MULTILINE,
)
FACT = re.compile(
    r"[\w./-]+\.(?:py|sh|toml|json)(?:::\w+)*(?: was \w+)?|\w+/\*\*"  # paths and tests
    r"|\b\d+ (?:of \d+|(?:tests? |new )?pass|fail|skip|waived|file|pin)"  # counts
    r"|\b[0-9a-f]{12}\b|<new receipt>|<kept>|not approved|superseded|exit-code only"
    r"|(?<=^  \| )[-+].*",  # the lines of a diff
    re.MULTILINE,
)
MESSAGE_FIELDS = ("message", "notes")


def says_the_same(now, then):
    lost = set(FACT.findall(then)) - set(FACT.findall(now))
    return VERDICT.findall(now) == VERDICT.findall(then) and bool(now) == bool(then) and not lost


def holds_with_any_wording(now, then):
    messages = {key: then.pop(key) for key in MESSAGE_FIELDS if key in then}
    old_notes, notes = messages.get("notes", []), now.get("notes", [])
    return (
        holds(now, then)
        and messages.keys() <= now.keys()
        and ("message" not in messages or says_the_same(now["message"], messages["message"]))
        and len(notes) == len(old_notes)
        and all(map(says_the_same, notes, old_notes))
    )


@pytest.mark.parametrize("scenario", RECORDED["scenario"], ids=lambda scenario: scenario["name"])
def test_each_step_gets_the_answer_of_the_first_release(scenario, tmp_path, private_home):
    release = FirstRelease(tmp_path / "shop", private_home)
    for step in scenario["step"]:
        now, then = release.take(step), step.get("answer", "")
        if then.startswith("Frozen, with the same lock as before"):
            # The one answer that differs on purpose: a new freeze writes the current format.
            assert says_the_same(now, then) and "supersedes earlier receipts" in now
            assert release.project.verify()["verdict"] == "SUPERSEDED"
            return
        if then.startswith("{"):
            (now_json, *now_code), (then_json, *then_code) = now.split("\n"), then.split("\n")
            assert holds_with_any_wording(json.loads(now_json), json.loads(then_json)), now
            assert now_code == then_code, step["do"]
        else:
            assert says_the_same(now, then), (step["do"], now)
