"""Keeps what a reader has worked out about a project for as long as its SourceTree lives."""

from collections.abc import Callable
from functools import wraps
from typing import Concatenate, ParamSpec, TypeVar, cast

from .base import SourceTree

_P = ParamSpec("_P")
_T = TypeVar("_T")


def cache_on_tree(
    function: Callable[Concatenate[SourceTree, _P], _T],
) -> Callable[Concatenate[SourceTree, _P], _T]:
    """Like functools.cache, which would hash every path of the tree on each call."""

    @wraps(function)
    def look_up(tree: SourceTree, /, *args: _P.args, **kwargs: _P.kwargs) -> _T:
        answers = vars(tree).setdefault("_answers", {})
        key = (function, args, *kwargs.items())
        if key not in answers:
            answers[key] = function(tree, *args, **kwargs)
        return cast(_T, answers[key])

    return look_up
