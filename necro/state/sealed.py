"""Records in the plugin's data that are sealed with an HMAC, so that an edit to one shows."""

import hashlib
import hmac
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from .. import limits
from ..errors import BadFile, Refusal
from ..system import documents, storage, stored_json
from ..system.deadline import Deadline
from ..system.stored_json import Fields
from .project import Project

_KEY_BYTES = 32
_WAIT_SECONDS = 20


def read_unchecked(project: Project, file: str, name: str, newest: int) -> Fields | None:
    """Return a record whose seal is yet to be checked, or None if it is absent."""
    data = documents.read_bytes(project.data / file, name, limits.STORED_BYTES)
    if data is None:
        return None
    return Fields(stored_json.from_json(documents.decode(data, name), name, newest), name)


def require_seal(project: Project, record: Fields) -> None:
    seal = record.get_value("seal", str).encode(errors="replace")
    body = {key: value for key, value in record.values.items() if key != "seal"}
    key = _read_key(project)
    if key is None or not hmac.compare_digest(seal, _seal(key, project, body).encode()):
        raise BadFile(record.name, "has a broken seal.")


def write(project: Project, file: str, body: Mapping[str, Any], *, durable: bool = True) -> None:
    key = _read_key(project)
    if key is None:
        key = os.urandom(_KEY_BYTES)
        storage.write(project.plugin_data / "key", key, mode=0o600)
    data = stored_json.to_json({**body, "seal": _seal(key, project, body)})
    storage.write(project.data / file, data, mode=0o600, durable=durable)


@contextmanager
def hold_for_update(project: Project) -> Iterator[None]:
    """Keep other writers out. Hold this from reading a record until it is written again."""
    try:
        project.plugin_data.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise Refusal(f"could not write {project.plugin_data} ({error.strerror}).") from error
    deadline = Deadline.after(_WAIT_SECONDS)
    with storage.hold_file_lock(project.plugin_data, deadline, "another freeze"):
        yield


def _read_key(project: Project) -> bytes | None:
    """Return the key that seals records, or None if it is absent or of the wrong size.

    Raises BadFile for a key that we cannot open, since replacing it would void every approval.
    """
    path = project.plugin_data / "key"
    key = documents.read_bytes(path, str(path))
    if key is None or len(key) != _KEY_BYTES:
        return None
    return key


def _seal(key: bytes, project: Project, body: Mapping[str, Any]) -> str:
    # The root is sealed too, so that a record cannot be copied to another folder.
    message = os.fsencode(project.root) + b"\0" + stored_json.to_json(body)
    return hmac.new(key, message, hashlib.sha256).hexdigest()
