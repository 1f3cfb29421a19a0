"""freeze: lock the contracts, run them once, and say where they stand."""

from ..freeze import build as make
from ..freeze.baseline import Freezer
from ..freeze.build import Made, Request
from .context import Context


def run(context: Context, request: Request) -> Made:
    return make.freeze(Freezer(context.project, context.deadline, context.progress), request)
