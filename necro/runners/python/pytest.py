"""pytest, watched by a plugin that probes/python registers from inside the process."""

from pathlib import PurePosixPath
from typing import ClassVar

from .runner import PythonRunner

_LOADED_BY_ITSELF = {
    "conftest.py",
    "pytest.ini",
    ".pytest.ini",
    "pytest.toml",
    ".pytest.toml",
    "pyproject.toml",
    "tox.ini",
    "setup.cfg",
    "entry_points.txt",
}


class Pytest(PythonRunner):
    name: ClassVar[str] = "pytest"

    @staticmethod
    def is_loaded_by_itself(path: str) -> bool:
        return PurePosixPath(path).name in _LOADED_BY_ITSELF or PythonRunner.is_loaded_by_itself(
            path
        )
