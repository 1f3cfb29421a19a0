"""The chats of a gateway: which one is speaking, and the project folder that its user named."""

import json
import os
from pathlib import Path
from typing import NamedTuple

from ...necro.system import storage
from ...necro.tree.digest import hash_bytes

# These services vouch for the sender. An agent's command can start a client of any other kind.
MESSAGING_PLATFORMS = frozenset(
    """
    bluebubbles dingtalk discord feishu google_chat line matrix mattermost qqbot signal slack teams
    telegram wecom weixin whatsapp whatsapp_cloud
    """.split()  # noqa: SIM905
)


class Chat(NamedTuple):
    platform: str
    id: str
    thread: str


def read_folder(data_folder: Path, chat: Chat) -> Path | None:
    try:
        named = _locate_record(data_folder, chat).read_bytes()
    except OSError:
        return None
    return Path(os.fsdecode(named)) if named.startswith(b"/") else None


def save_folder(data_folder: Path, chat: Chat, folder: Path | None) -> None:
    """Remember the chat's folder, even across restarts. None forgets it."""
    record = _locate_record(data_folder, chat)
    if folder is None:
        record.unlink(missing_ok=True)
    else:
        storage.write(record, os.fsencode(folder))


def _locate_record(data_folder: Path, chat: Chat) -> Path:
    return data_folder / "chats" / hash_bytes(json.dumps(chat).encode())[:20]
