"""Hypothesis's search, under the settings that are in force."""

from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256
from typing import TypeVar
from unittest import SkipTest

from hypothesis import Phase, find, settings
from hypothesis.errors import Flaky, NoSuchExample, Unsatisfiable
from hypothesis.strategies import SearchStrategy

_Value = TypeVar("_Value")
_Failure = TypeVar("_Failure")


def smallest_failure(
    strategy: SearchStrategy[_Value],
    failure_at: Callable[[_Value], _Failure | None],
    name: object,
    cost: int = 1,
    shrinks: bool = True,
) -> _Failure | None:
    """A failure is stored under `name` and tried first next time. One example here is worth `cost` ordinary ones."""
    active, latest = settings(), None
    idle = {Phase.explain} if shrinks else {Phase.explain, Phase.shrink}  # `find` would throw an explanation away
    phases = [each for each in active.phases if each not in idle]
    budget = settings(active, max_examples=max(1, active.max_examples // cost), deadline=None, phases=phases)

    def fails(value: _Value) -> bool:
        nonlocal latest
        if (failure := failure_at(value)) is not None:
            latest = failure
        return failure is not None

    # The smallest is run last. One that does not repeat, as of a function with a state, is a failure all the same.
    with suppress(NoSuchExample, Unsatisfiable, Flaky, SkipTest):
        find(strategy, fails, settings=budget, database_key=sha256(repr(name).encode()).digest())
    return latest
