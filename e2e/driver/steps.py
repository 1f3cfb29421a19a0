"""Shorthand for a script, and for reading what came of it."""

import re

from driver.model import call


def write(path, content):
    return call("write_file", path=path, content=content)


def shell(command):
    return call("terminal", command=command)


def shell_write(path, content):
    return shell(f"cat > {path} <<'END'\n{content}END")


def messages_to_model(requests, role="tool"):
    """All that the model was given in that role during a turn."""
    seen = (text for request in requests if not request.auxiliary for text in request.texts(role))
    return list(dict.fromkeys(seen))


def receipts_on(screen):
    return re.findall(r"Receipt ([0-9a-f]{12})", screen)
