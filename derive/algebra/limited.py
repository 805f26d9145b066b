"""Running SymPy for a limited number of calls. Importing this module imports SymPy."""

import sys
from collections.abc import Callable
from functools import cache
from inspect import CO_GENERATOR
from types import FrameType
from typing import TypeVar

import sympy as sp
from sympy.core.cache import clear_cache

from derive.algebra.facts import Facts

_Result = TypeVar("_Result")
_CALLS = 3_000_000
_PRICE, _PRICE_OF_FAILURE = 4000, 30_000
"""In the algebra's steps. They are fixed, since the calls vary a little with the order of SymPy's deductions."""


class _Spent(BaseException):
    """Not an `Exception`, which SymPy would swallow."""


def limited(work: Callable[[], _Result], facts: Facts, calls: int = _CALLS) -> _Result | None:
    """None once it has made too many calls, or where SymPy gives up, which it does by raising almost anything."""
    left = calls

    def count(frame: FrameType, *_: object) -> None:
        nonlocal left
        # An exception in a generator that is being closed would be lost.
        if (left := left - 1) < 0 and not frame.f_code.co_flags & CO_GENERATOR:
            raise _Spent

    _load()
    clear_cache()  # or else how far the calls reach would depend on the claims before this one
    previous = sys.gettrace()
    sys.settrace(count)  # this thread's own, and told of calls only, since it returns None
    try:
        return work()
    except (_Spent, Exception):
        return None
    finally:
        sys.settrace(previous)
        facts.charge(_PRICE if left >= 0 else _PRICE_OF_FAILURE)


@cache
def _load() -> None:
    """`simplify` imports modules on first use, which must be neither counted nor cut short."""
    sp.simplify(sp.Dummy() + 1)
