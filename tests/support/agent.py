"""Calls the hooks in the order that Hermes does. What Hermes itself does is tested in e2e/."""

import json
import subprocess
from types import SimpleNamespace

from contract_necromancer.hooks.hermes.callbacks import Callbacks
from contract_necromancer.hooks.hermes.host import HermesHost
from support.tools import write_files


class Host(HermesHost):
    """`answers` stands for Hermes's functions, by name."""

    def __init__(self, folder, settings=None):
        super().__init__()
        self.folder = folder
        config = {"plugins": {"entries": {"contract-necromancer": {"settings": settings or {}}}}}
        transport = SimpleNamespace(normalize_response=lambda response: response)
        self.answers = {"load_config": config, "get_transport": transport}

    @property
    def session_folder(self):
        return self.folder

    def export_agent_marker(self):
        """The marker would stay in the environment of the tests that follow."""

    def ask(self, name, *args):
        if name.startswith("tools.tool_search:"):  # its load_config is not Hermes's main one
            return self.answers.get(name)
        return self.answers.get(name.partition(":")[2])


class Agent:
    def __init__(self, folder, settings=None, *, hooks=None, session="s1"):
        self.host = Host(folder, settings)
        self.hooks = hooks or Callbacks(self.host)
        self.ids = {"session_id": session, "task_id": f"task-{session}"}
        self.tools = ["necro_check"]  # those offered to the model
        self.in_hermes = SimpleNamespace(
            stream_delta_callback=None, _turn_file_mutation_paths=set()
        )

    def begin(self, prompt="Fix it."):
        self.in_hermes._turn_file_mutation_paths.clear()
        self.briefing = self.hooks.pre_llm_call(user_message=prompt, **self.ids)
        self.model_says("")
        return self

    def model_says(self, content):
        """The send-back for this reply. Hermes asks for one only if its list has an edit."""
        self.model_responds(content)
        edits = sorted(self.in_hermes._turn_file_mutation_paths)
        return self.gate(edits) if content and edits else None

    def model_responds(self, content, **fields):
        agent = self.in_hermes  # noqa: F841  the plugin finds it on the stack, under this name
        fields = {"content": content, "tool_calls": None, "finish_reason": "stop", **fields}
        self.hooks.llm_execution(
            request={"tools": [{"function": {"name": name}} for name in self.tools]},
            next_call=lambda _: SimpleNamespace(**fields),
            api_mode="chat_completions",
            **self.ids,
        )

    def call(self, tool, args, act):
        """What the agent is told: the block, the warning, or nothing."""
        self.model_responds("")
        if block := self.hooks.pre_tool_call(tool_name=tool, args=args, **self.ids):
            return block["message"]
        act()
        warning = self.hooks.transform_tool_result(
            tool_name=tool, args=args, result="{}", status="ok", **self.ids
        )
        return json.loads(warning)["necro"] if warning else None

    def write(self, path, content):
        args = {"path": str(path), "content": content}

        def act():
            write_files(self.host.folder, {path: content})
            self.in_hermes._turn_file_mutation_paths.add(str(self.host.folder / path))

        return self.call("write_file", args, act)

    def shell(self, command):
        def run():
            subprocess.run(command, shell=True, cwd=self.host.folder, check=True)

        return self.call("terminal", {"command": command}, run)

    def script(self, act):
        """A command whose writes the guard cannot foresee."""
        return self.call("terminal", {"command": "./do-it"}, act)

    def tool(self, name, **args):
        return json.loads(self.hooks.run_tool(name, args, **self.ids))

    def gate(self, edits=()):
        found = self.hooks.pre_verify(session_id=self.ids["session_id"], changed_paths=edits)
        return found and found["message"]

    def stamp(self, reply="Here is my change."):
        return self.hooks.transform_llm_output(
            response_text=reply, session_id=self.ids["session_id"]
        )
