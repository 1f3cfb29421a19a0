"""Every runner that gives per-test evidence."""

from .base import Runner

RUNNERS: tuple[type[Runner], ...] = ()
