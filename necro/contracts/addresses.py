"""The address at which a service says that it is ready. It is always on this machine."""

import ipaddress
from dataclasses import dataclass
from urllib.parse import quote, urlsplit

_DEFAULT_PORTS = {"http": 80, "https": 443, "tcp": None}
_EXAMPLES = "Write it like http://127.0.0.1:8000/health or tcp://127.0.0.1:5432"


@dataclass(frozen=True)
class Address:
    scheme: str
    host: str
    port: int
    target: str  # the path and query of an HTTP request

    @property
    def ip_addresses(self) -> tuple[str, ...]:
        """Where to connect. No name is looked up, as the answer could be another machine."""
        return ("127.0.0.1", "::1") if self.host == "localhost" else (self.host,)

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def parse_address(url: str) -> Address:
    """Raise ValueError with words that follow the URL in a message."""
    try:
        parts = urlsplit(url)
        host, port = parts.hostname, parts.port
    except ValueError as error:
        raise ValueError(f"is no URL ({error}). {_EXAMPLES}") from error
    if parts.scheme not in _DEFAULT_PORTS or not host:
        raise ValueError(f"is no http, https or tcp URL. {_EXAMPLES}")
    if not _is_loopback(host):
        raise ValueError("is not loopback. Only 127.0.0.1, [::1] and localhost are polled")
    if "@" in parts.netloc:
        raise ValueError(f"holds a user's name, which would not be sent. {_EXAMPLES}")
    if port is None:
        port = _DEFAULT_PORTS[parts.scheme]
    if not port:
        raise ValueError(f"has no port. {_EXAMPLES}")
    target = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
    return Address(parts.scheme, host, port, quote(target, safe="%/?&=:;+,@"))


def _is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
