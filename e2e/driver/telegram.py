"""A mock of Telegram's Bot API on loopback, and the private chats that reach a gateway by it."""

import itertools
import threading
import time
from collections.abc import Callable
from urllib.parse import parse_qsl

from driver.server import Json, LoopbackServer

USERS = (101, 102)
_BOT = {"id": 1, "is_bot": True, "first_name": "Hermes", "username": "hermes_bot"}
# The gateway counts a chat as busy until just after its reply, and may drop what is sent then.
_TYPING_SECONDS = 2
# Given no fallback address, Hermes asks public DNS for one. This one is reserved for examples.
_UNUSED_ADDRESS = "233.252.0.1"


class Telegram:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._numbers = itertools.count(1)
        self._updates: list[Json] = []
        self._from_bot: dict[int, tuple[int, str]] = {}  # chat and text, by the message's number
        self._is_polled = False
        self._server = LoopbackServer(self._answer)

    @property
    def config(self) -> Json:
        extra = {"base_url": f"{self._server.url}/bot", "fallback_ips": [_UNUSED_ADDRESS]}
        return {"platforms": {"telegram": {"enabled": True, "extra": extra}}}

    @property
    def env(self) -> dict[str, str]:
        return {
            "TELEGRAM_BOT_TOKEN": "1:mock",
            "TELEGRAM_ALLOWED_USERS": ",".join(map(str, USERS)),
            "TELEGRAM_HOME_CHANNEL": "100",
            "HERMES_TELEGRAM_DISABLE_FALLBACK_IPS": "1",  # so the fallback is never tried
        }

    def close(self) -> None:
        self._server.close()

    def send(self, user: int, text: str) -> int:
        """Type a message. Return its number, which `read` takes."""
        self.wait(lambda: self._is_polled, "the gateway to connect")
        time.sleep(_TYPING_SECONDS)
        with self._changed:
            number = next(self._numbers)
            message = _build_message(number, user, text)
            message["from"] = {"id": user, "is_bot": False, "first_name": f"User {user}"}
            if text.startswith("/"):
                length = len(text.split()[0])
                message["entities"] = [{"type": "bot_command", "offset": 0, "length": length}]
            self._updates.append({"update_id": number, "message": message})
            self._changed.notify_all()
        return number

    def read(self, user: int, since: int, *, until: str) -> list[str]:
        """Return the bot's later messages as they now stand, once one of them holds `until`."""

        def list_texts() -> list[str]:
            later = (each for number, each in self._from_bot.items() if number > since)
            return [text for chat, text in later if chat == user]

        self.wait(lambda: any(until in text for text in list_texts()), repr(until))
        with self._changed:
            return list_texts()

    def ask(self, user: int, text: str, *, until: str) -> list[str]:
        return self.read(user, self.send(user, text), until=until)

    def wait(self, done: Callable[[], object], what: str, timeout: float = 120) -> None:
        deadline = time.monotonic() + timeout
        with self._changed:
            while not done():
                if time.monotonic() > deadline:
                    raise TimeoutError(f"gave up waiting for {what}; sent: {self._from_bot}")
                self._changed.wait(0.1)

    def _answer(self, path: str, body: bytes) -> Json:
        method, fields = path.rpartition("/")[2], dict(parse_qsl(body.decode()))
        with self._changed:
            if method == "getMe":
                return {"ok": True, "result": _BOT}
            if method == "getUpdates":
                return {"ok": True, "result": self._poll(int(fields.get("offset", 0)))}
            if method in ("sendMessage", "editMessageText"):
                return {"ok": True, "result": self._store(fields)}
            if method.startswith(("set", "delete", "sendChatAction")):
                return {"ok": True, "result": True}
            return {"ok": False, "error_code": 404, "description": "Not Found: method not found"}

    def _poll(self, offset: int) -> list[Json]:
        self._is_polled = True
        self._updates = [each for each in self._updates if each["update_id"] >= offset]
        self._changed.wait_for(lambda: self._updates, 1)
        return self._updates

    def _store(self, fields: dict[str, str]) -> Json:
        number, chat = int(fields.get("message_id") or next(self._numbers)), int(fields["chat_id"])
        self._from_bot[number] = (chat, fields["text"].replace("\\", ""))  # Markdown's escapes
        self._changed.notify_all()
        return {**_build_message(number, chat, fields["text"]), "from": _BOT}


def _build_message(number: int, chat: int, text: str) -> Json:
    place = {"id": chat, "type": "private"}
    return {"message_id": number, "date": int(time.time()), "chat": place, "text": text}
