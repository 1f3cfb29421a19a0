"""Runs a command where loopback is the only network, if the system allows that.

python e2e/isolated.py <program> [args...]
"""

import fcntl
import os
import shutil
import socket
import struct
import subprocess
import sys

_UNSHARE = ["unshare", "-n" if os.geteuid() == 0 else "-rn"]
_SET_INTERFACE_FLAGS, _UP = 0x8914, 0x1


def is_isolated() -> bool:
    # Some kernels give each new namespace idle tunnel devices, which lead nowhere.
    return "NETWORK_IS_LOOPBACK" in os.environ or [n for _, n in socket.if_nameindex()] == ["lo"]


def can_isolate() -> bool:
    if not shutil.which("unshare"):
        return False
    return subprocess.run([*_UNSHARE, "true"], capture_output=True, check=False).returncode == 0


def main(argv: list[str]) -> None:
    if not argv:
        raise SystemExit(__doc__)
    if argv[0] == "--inside":
        with socket.socket() as sock:
            fcntl.ioctl(sock, _SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", _UP))
        os.environ["NETWORK_IS_LOOPBACK"] = "1"
        os.execvp(argv[1], argv[1:])
    if can_isolate():
        os.execvp("unshare", [*_UNSHARE, sys.executable, __file__, "--inside", *argv])
    print("No network namespace here, so Hermes may try its update check.", file=sys.stderr)
    os.execvp(argv[0], argv)


if __name__ == "__main__":
    main(sys.argv[1:])
