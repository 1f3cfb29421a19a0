"""Recognises credential files by their names. We never open one."""

import re

from .kinds import get_name, is_code

_SECRET = re.compile(
    r"""
    \.env(\..+)? | \.envrc | [._]netrc | \.npmrc | \.pypirc | \.pgpass | \.htpasswd | .+\.env
    | \.git-credentials | \.?credentials(\.(json|toml|ya?ml|ini))? | \.?secrets\.(json|toml|ya?ml)
    | id_(rsa|dsa|ecdsa|ed25519)(_\w+)? | service[-_]?account.*\.json
    | .+\.(pem|key|p8|p12|pfx|ppk|jks|keystore)
    """,
    re.VERBOSE | re.IGNORECASE,
)
_SAMPLE = re.compile(r"(^|\.)(example|sample|template|dist|defaults)(\.|$)", re.IGNORECASE)


def is_credential(path: str) -> bool:
    """Tell whether a file may hold a secret. Code never counts, since an edit to it must show."""
    name = get_name(path)
    if not _SECRET.fullmatch(name) or is_code(name):
        return False
    is_sample_env_file = "env" in name.lower() and _SAMPLE.search(name)
    return not is_sample_env_file
