"""`fit`: from hypotheses and data to a fitted model."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import product
from math import prod
from typing import Any

import numpy as np

from derive.reader import read_model
from derive.rules.fitting.errors import FitError
from derive.rules.fitting.model import analyse, with_limits
from derive.rules.fitting.noise import absorb_noise
from derive.rules.fitting.quantities import dimensions, plain_name
from derive.tree.nodes import Symbol
from derive.tree.problem import Hypotheses
from numeric.fit.charts import Values
from numeric.fit.driver import Progress, Settings, maximise
from numeric.fit.program import Program
from numeric.fit.refusals import refuse_flat_data, refuse_singular_design, refuse_total_censoring
from numeric.fit.starts import WAYS
from numeric.fit.task import Task
from proofs.extras import import_extra
from proofs.fitting import binding
from proofs.fitting.rereading import Rereader
from proofs.fitting.result import Fit
from proofs.fitting.sources import as_table
from proofs.fitting.validation import complete, filled

MOST_COMPARED = 200
Fixed = dict[Symbol, Any]


@np.errstate(all="ignore")  # what is not finite is looked for where it matters, whatever the caller has set
def fit(
    given: Sequence[str],
    data: Any,
    set: Mapping[str, Any] | None = None,
    *,
    bind: Mapping[str, str] | None = None,
    where: str | None = None,
    censored: str | None = None,
    iterations: int = Settings.iterations,
    restarts: int | None = None,
    seed: int = 0,
    start: str | Mapping[str, Any] | None = None,
    accelerate: bool = True,
    history: bool = False,
    target: str = "auto",
    progress: Progress | None = None,
) -> Fit:
    """Derives the model's algorithm, checks it and runs it. Raises `FitError` rather than give a doubtful fit.

    `data` is a dict of arrays by symbol, a data frame, or the path of a .csv or .npz file. Where `set` gives a scalar
    several values, each is fitted: the result is the best, and has them all in `comparison`.
    """
    given = (given,) if isinstance(given, str) else tuple(given)
    drawn = {plain_name(draw.symbol.name) for draw in _read(given).model}
    _check_options(iterations, restarts, seed, start, target)
    table = as_table(data)
    supplied = tuple(sorted(drawn.intersection(map(plain_name, (*table.columns, *(bind or ()), *(set or ()))))))
    hypotheses = _without_noise(given, supplied)
    bound = binding.bind(table, hypotheses, bind or {}, where, censored)
    choices = {binding.symbol_called(name, hypotheses): value for name, value in (set or {}).items()}
    program = _program(given, supplied, frozenset((*bound.arrays, *choices)), censored is not None)
    settings = Settings(
        iterations, restarts, seed, start if isinstance(start, str) else None, accelerate, history, progress
    )

    def one(fixed: Fixed) -> Fit:
        task = Task(program, complete(program, bound, fixed), target)
        refuse_singular_design(task, bound.labels)
        refuse_total_censoring(task)
        checks = dict(program.remember("checks", lambda: _checks(program)))
        begin = _starting_values(task, start) if isinstance(start, Mapping) else settings.start
        try:
            outcome = maximise(task, replace(settings, start=begin))
        except FitError:
            refuse_flat_data(task, bound.labels)
            raise
        constants = {symbol: value for symbol, value in (bound.arrays | fixed).items() if not value.ndim}
        reader = Rereader(task, constants, bind or {}, censored)
        return Fit(
            task, outcome, checks, bound.labels, {plain_name(each.name): fixed[each].tolist() for each in fixed}, reader
        )

    alternatives = list(_alternatives(choices))
    if len(alternatives) == 1:
        return one(alternatives[0])
    return _best_of(one, alternatives, [each for each, value in choices.items() if _is_varied(each, value)])


def _best_of(one: Callable[[Fixed], Fit], alternatives: list[Fixed], varied: list[Symbol]) -> Fit:
    fits, refusals = [], []
    for fixed in alternatives:
        try:
            fits.append(one(fixed))
        except FitError as error:
            setting = ", ".join(f"{plain_name(each.name)} = {fixed[each]:g}" for each in varied)
            refusals.append(f"no fit for {setting}: {error}")
    if not fits:
        raise FitError(refusals[0])
    by_evidence = all(each.log_evidence is not None for each in fits) and len({each.free for each in fits}) == 1
    best = min(fits, key=lambda each: -(each.log_evidence or 0) if by_evidence else each.bic)
    return replace(best, comparison=fits, refusals=refusals, criterion="evidence" if by_evidence else "BIC")


@lru_cache(maxsize=64)
def _read(given: tuple[str, ...]) -> Hypotheses:
    return with_limits(read_model(given))


@lru_cache(maxsize=64)
def _without_noise(given: tuple[str, ...], supplied: tuple[str, ...]) -> Hypotheses:
    return absorb_noise(_read(given), supplied)


@lru_cache(maxsize=64)
def _program(given: tuple[str, ...], supplied: tuple[str, ...], present: frozenset[Symbol], flagged: bool) -> Program:
    """Sizes are always known, so setting one changes nothing that is derived."""
    model = analyse(_without_noise(given, supplied), present, flagged)
    return Program(model, (given, supplied, [each.name for each in model.known], flagged))


def _checks(program: Program) -> dict[str, str]:
    from numeric.fit.checks import check

    return check(program)


def _check_options(iterations: int, restarts: int | None, seed: int, start: Any, target: str) -> None:
    for name, value in (("iterations", iterations), ("restarts", restarts or 0), ("seed", seed)):
        if not isinstance(value, int | np.integer) or value < 0:
            raise FitError(f"{name} must be a whole number from 0 up")
    if not (start is None or isinstance(start, Mapping) or start in WAYS):
        raise FitError(f"the start must be one of {', '.join(WAYS)}, or a value for each unknown")
    if target not in ("auto", "numpy", "numba"):
        raise FitError("the target must be auto, numpy or numba")
    if target == "numba":
        import_extra("numba", "numba")


def _numbers(name: str, value: Any) -> np.ndarray:
    try:
        array = np.asarray(value, dtype=float)
    except (TypeError, ValueError, OverflowError):
        array = np.array(np.nan)
    if not array.size or np.isnan(array).any():
        raise FitError(f"the value of {plain_name(name)} must be a number, or an array of numbers")
    return array


def _is_varied(symbol: Symbol, value: Any) -> bool:
    return not dimensions(symbol) and (isinstance(value, range) or np.ndim(_numbers(symbol.name, value)) == 1)


def _alternatives(choices: dict[Symbol, Any]) -> Iterator[Fixed]:
    options = [
        list(value[: MOST_COMPARED + 1]) if _is_varied(symbol, value) else [value] for symbol, value in choices.items()
    ]
    if not 1 <= prod(map(len, options)) <= MOST_COMPARED:
        raise FitError(f"from 1 to {MOST_COMPARED} settings can be compared at once")
    for values in product(*options):
        yield {symbol: _numbers(symbol.name, value) for symbol, value in zip(choices, values, strict=True)}


def _starting_values(task: Task, start: Mapping[str, Any]) -> Values:
    given, values = {plain_name(name): value for name, value in start.items()}, {}
    for symbol in task.program.estimated:
        name, block = plain_name(symbol.name), task.chart.blocks[symbol.name]
        if name not in given:
            raise FitError(f"the start has no value for {name}")
        value = _numbers(name, given[name])
        values[symbol.name] = value = value if value.ndim else filled(value, block.shape, task.model.domain(symbol))
        if value.shape != block.shape or not block.contains(value):
            raise FitError(f"the start for {name} must have the shape {block.shape}, and satisfy the hypotheses")
    return task.chart.inside(values)
