"""unittest and the runners built on its suites, such as Django's, watched by probes/python."""

from typing import ClassVar

from .runner import PythonRunner


class Unittest(PythonRunner):
    name: ClassVar[str] = "unittest"
