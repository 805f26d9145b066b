"""Hypothesis's search, under the settings that are in force."""

from collections.abc import Callable
from hashlib import sha256
from typing import TypeVar

from hypothesis import find, settings
from hypothesis.errors import NoSuchExample
from hypothesis.strategies import SearchStrategy

_Value = TypeVar("_Value")


def smallest_failure(
    strategy: SearchStrategy[_Value], fails: Callable[[_Value], bool], name: object, cost: int = 1
) -> _Value | None:
    """A failure is stored under `name` and tried first next time. One example here is worth `cost` ordinary ones."""
    active = settings()
    budget = settings(active, max_examples=max(1, active.max_examples // cost), deadline=None)
    try:
        return find(strategy, fails, settings=budget, database_key=sha256(repr(name).encode()).digest())
    except NoSuchExample:
        return None
