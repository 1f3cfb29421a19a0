"""freeze: lock the contracts, run them once, and say where they stand."""

from ..freeze import build
from ..freeze.baseline import Freezer
from ..freeze.build import FreezeRequest, FreezeResult
from .context import Context


def run(context: Context, request: FreezeRequest) -> FreezeResult:
    return build.freeze(Freezer(context.project, context.deadline, context.progress), request)
