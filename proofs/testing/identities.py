"""`assert_identity`."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from typing import Any

from hypothesis import strategies as st

from proofs.checking import as_case
from proofs.result import Result
from proofs.running.batch import judge_within_limits
from proofs.testing.searching import smallest_failure

_TRIALS_IN_A_SEARCH = 25


def assert_identity(claim: Any, given: Iterable[Any] | str = ()) -> None:
    """Raises AssertionError, with a small counterexample, unless the claim is proved or holds.

    Without a proof, Hypothesis draws the seeds of further searches, as many as its `max_examples` pays for.
    """
    __tracebackhide__ = True
    case = as_case(claim, given)

    @cache
    def result_for(seed: int) -> Result:
        return judge_within_limits(replace(case, seed=seed, prove=seed == 0))

    def refutation(seed: int) -> Result | None:
        return result_for(seed) if result_for(seed).verdict == "wrong" else None

    result = result_for(0)
    if result.verdict == "holds":  # a smaller seed gives no smaller counterexample
        result = smallest_failure(st.integers(1, 2**32), refutation, case, _TRIALS_IN_A_SEARCH, shrinks=False) or result
    if not result.accepted:
        raise AssertionError(f"{case.claim}\n{result}")
