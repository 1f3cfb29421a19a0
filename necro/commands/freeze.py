"""freeze: lock the contracts, run them once, and say where they stand."""

from ..freeze import build
from ..freeze.baseline import Freezer
from ..freeze.build import FreezeRequest, FreezeResult
from .context import Context


def run(context: Context, request: FreezeRequest) -> FreezeResult:
    freezer = Freezer(context.project, context.deadline, context.progress, context.toolchain)
    return build.freeze(freezer, request)
