"""`check`, for one claim from Python."""

from collections.abc import Iterable, Iterator
from concurrent.futures import Executor
from typing import Any

from proofs.result import Case, Result
from proofs.running.batch import Checker, judge_within_limits


def check(
    claim: Any,
    given: Iterable[Any] | str = (),
    *,
    steps: bool = False,
    fix: bool = True,
    seed: int = 0,
    seconds: float = Case.seconds,
) -> Result:
    """Decide a claim, or answer a question. The claim and each hypothesis are LaTeX or SymPy relations.

    With `steps`, the result has the derivation too. Without `fix`, a wrong claim is not mended, which is quicker.
    """
    return judge_within_limits(as_case(claim, given, steps=steps, mend=fix, seed=seed, seconds=seconds))


def check_all(
    cases: Iterable[tuple[Any, Iterable[Any] | str]],
    *,
    executor: Executor | None = None,
    fix: bool = True,
    seconds: float = Case.seconds,
) -> Iterator[Result]:
    """Each (claim, given), in order, on all cores or on `executor`."""
    with Checker(executor) as checker:
        yield from checker.judge_all(as_case(claim, given, mend=fix, seconds=seconds) for claim, given in cases)


def as_case(claim: Any, given: Iterable[Any] | str = (), **options: Any) -> Case:
    items = [given] if isinstance(given, str) else list(given)
    if all(isinstance(item, str) for item in (claim, *items)):
        return Case(claim, tuple(items), **options)
    from proofs.sympy_input import spell_out

    return Case(*spell_out(claim, items), **options)
