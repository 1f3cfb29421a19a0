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
        self.answers = {"load_config": config}

    @property
    def start_folder(self):
        return self.folder

    def export_agent_marker(self):
        """The marker would stay in the environment of the tests that follow."""

    def ask(self, name, *args):
        return self.answers.get(name.partition(":")[2])


class Agent:
    def __init__(self, folder, settings=None, *, hooks=None, session="s1"):
        self.host = Host(folder, settings)
        self.hooks = hooks or Callbacks(self.host)
        self.ids = {"session_id": session, "task_id": f"task-{session}"}

    def begin(self, prompt="Fix it."):
        self.briefing = self.hooks.pre_llm_call(user_message=prompt, **self.ids)
        self.model_says("")
        return self

    def model_says(self, content, request=None, **fields):
        """The tool calls that the middleware adds to this reply."""
        message = SimpleNamespace(content=content, tool_calls=None, **fields)
        response = SimpleNamespace(choices=[SimpleNamespace(message=message, finish_reason="stop")])
        request = {"tools": [{"function": {"name": "necro_check"}}], **(request or {})}
        self.hooks.llm_execution(
            request=request, next_call=lambda _: response, api_mode="chat_completions", **self.ids
        )
        return [call.function.name for call in message.tool_calls or ()]

    def call(self, tool, args, act):
        """What the agent is told: the block, the warning, or nothing."""
        self.model_says("")
        if block := self.hooks.pre_tool_call(tool_name=tool, args=args, **self.ids):
            return block["message"]
        act()
        warning = self.hooks.transform_tool_result(
            tool_name=tool, args=args, result="{}", status="ok", **self.ids
        )
        return json.loads(warning)["necro"] if warning else None

    def write(self, path, content):
        args = {"path": str(path), "content": content}
        return self.call("write_file", args, lambda: write_files(self.host.folder, {path: content}))

    def shell(self, command):
        def run():
            subprocess.run(command, shell=True, cwd=self.host.folder, check=True)

        return self.call("terminal", {"command": command}, run)

    def script(self, act):
        """A command whose writes the guard cannot foresee."""
        return self.call("terminal", {"command": "./do-it"}, act)

    def tool(self, name, **args):
        return json.loads(self.hooks.run_tool(name, args, **self.ids))

    def gate(self):
        found = self.hooks.pre_verify(session_id=self.ids["session_id"], changed_paths=[])
        return found and found["message"]

    def stamp(self, reply="Here is my change."):
        return self.hooks.transform_llm_output(
            response_text=reply, session_id=self.ids["session_id"]
        )
