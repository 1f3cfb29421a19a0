"""A real Hermes with a throwaway home."""

from __future__ import annotations

import fcntl
import json
import os
import pty
import re
import shutil
import signal
import struct
import subprocess
import sys
import tempfile
import termios
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from driver.apis import MODEL
from driver.chat import Chat, plain
from driver.model import Request, ScriptedModel, Step
from driver.server import Json
from isolated import can_isolate, is_isolated

SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin"
OWN_HERMES = Path(sys.executable).with_name("hermes")
#: The Hermes under test. E2E_HERMES may name the `hermes` program of any other install.
HERMES = Path(os.environ.get("E2E_HERMES") or OWN_HERMES).absolute()


@dataclass(frozen=True)
class Result:
    """What one finished `hermes` process did."""

    returncode: int
    stdout: str
    stderr: str
    seconds: float
    requests: list[Request] = field(repr=False)

    @property
    def agent_requests(self) -> list[Request]:
        """The requests of the agent loop, without the auxiliary ones."""
        return [request for request in self.requests if not request.auxiliary]


class Hermes:
    """A throwaway HOME and HERMES_HOME wired to a :class:`ScriptedModel`."""

    def __init__(
        self,
        executable: str | Path,
        *,
        plugins: Iterable[Path] = (),
        config: Mapping[str, Any] | None = None,
        env: Mapping[str, str] | None = None,
        api_mode: str = "chat_completions",
    ) -> None:
        if not is_isolated() and can_isolate():
            raise RuntimeError(
                "Hermes may only see loopback. Run: python e2e/isolated.py <command>"
            )
        self.executable = str(executable)
        self.root = Path(tempfile.mkdtemp(prefix="hermes-")).resolve()
        self.home = self.root / "hermes-home"
        for folder in (self.home / "plugins", self.root / "home", self.root / "tmp"):
            folder.mkdir(parents=True)
        self.model = ScriptedModel()
        self.env = {
            "HOME": str(self.root / "home"),
            "HERMES_HOME": str(self.home),
            "TMPDIR": str(self.root / "tmp"),
            "PATH": SYSTEM_PATH,
            "LANG": "C.UTF-8",
            "TERM": "xterm-256color",
            "COLUMNS": "200",
            "PROMPT_TOOLKIT_NO_CPR": "1",
            **(env or {}),
        }
        enabled = [self._install(plugin) for plugin in plugins]
        settings = _merged(_base_config(self.model.url, api_mode, enabled), config or {})
        (self.home / "config.yaml").write_text(json.dumps(settings, indent=2))  # JSON is YAML

    def __enter__(self) -> Hermes:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.model.close()
        shutil.rmtree(self.root, ignore_errors=True)

    def cli(self, *args: str, cwd: Path | None = None, timeout: float = 120) -> Result:
        """Run `hermes <args>` to its end, with no terminal attached."""
        seen, started = len(self.model.requests), time.monotonic()
        process = self._spawn(args, cwd or self.root, subprocess.DEVNULL, subprocess.PIPE)
        try:
            stdout, stderr = process.communicate(timeout=timeout)
        finally:
            _reap(process)
        return Result(
            returncode=process.returncode,
            stdout=plain(stdout.decode(errors="replace")),
            stderr=plain(stderr.decode(errors="replace")),
            seconds=time.monotonic() - started,
            requests=self.model.requests[seen:],
        )

    def ask(
        self,
        prompt: str,
        cwd: Path,
        steps: Iterable[Step],
        *,
        flags: Sequence[str] = (),
        timeout: float = 120,
    ) -> Result:
        """Play one `hermes chat -q` turn. With `flags=["-Q"]` stdout is just the final reply."""
        self.model.load(steps)
        return self.cli("chat", *flags, "-q", prompt, cwd=cwd, timeout=timeout)

    @contextmanager
    def chat(self, cwd: Path, *, flags: Sequence[str] = ()) -> Iterator[Chat]:
        """Open an interactive `hermes chat` on a pseudo-terminal, ready for input."""
        master, slave = pty.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("HHHH", 50, 200, 0, 0))
        process = self._spawn(("chat", *flags), cwd, slave, slave)
        os.close(slave)
        session = Chat(master, self.model)
        try:
            session.wait_until_idle()
            yield session
            session.leave()
        finally:
            _reap(process)
            os.close(master)

    @contextmanager
    def gateway(self) -> Iterator[None]:
        """Run `hermes gateway run`. Its output is printed at the end, for a test that fails."""
        log = self.root / "gateway.log"
        with log.open("wb") as file:
            process = self._spawn(("gateway", "run"), self.root, subprocess.DEVNULL, file.fileno())
        try:
            yield
        finally:
            _reap(process)
            print(log.read_text(errors="replace"))

    def _install(self, plugin: Path) -> str:
        match = re.search(r"^name:\s*[\"']?([\w.-]+)", (plugin / "plugin.yaml").read_text(), re.M)
        name = match[1] if match else plugin.name
        clutter = shutil.ignore_patterns(".*", "__pycache__", "tests", "e2e", "bench", "build")
        shutil.copytree(plugin, self.home / "plugins" / name, ignore=clutter)
        return name

    def _spawn(
        self, args: Sequence[str], cwd: Path, stdin: int, output: int
    ) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            [self.executable, *args],
            cwd=cwd,
            env=self.env,
            stdin=stdin,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )


def _base_config(url: str, api_mode: str, enabled: list[str]) -> Json:
    endpoint = {"base_url": url, "api_key": "unused", "api_mode": api_mode}
    # Hermes ignores the Responses mode unless the provider has a name.
    provider = "scripted" if api_mode == "codex_responses" else "custom"
    return {
        "model": {"provider": provider, "default": MODEL, "context_length": 200_000, **endpoint},
        "providers": {"scripted": endpoint} if provider == "scripted" else {},
        "plugins": {"enabled": enabled},
        # No downloads at start-up, and no background review that would eat script steps.
        "security": {"tirith_enabled": False, "allow_lazy_installs": False},
        "lsp": {"enabled": False},
        "updates": {"check": False},
        "telemetry": {"shared_metrics": {"enabled": False, "send": False, "offer_version": 2}},
        "memory": {"nudge_interval": 0},
        "skills": {"creation_nudge_interval": 0},
    }


def _merged(base: Mapping[str, Any], extra: Mapping[str, Any]) -> Json:
    result = dict(base)
    for key, value in extra.items():
        both_tables = isinstance(value, Mapping) and isinstance(result.get(key), Mapping)
        result[key] = _merged(result[key], value) if both_tables else value
    return result


def _reap(process: subprocess.Popen[bytes]) -> None:
    """Kill the process group we started, if its leader is still running."""
    if process.poll() is None:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
    process.wait()
