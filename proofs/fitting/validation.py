"""Whether arrays fit a model: their shapes, which give the sizes, and their values."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from derive.rules.fitting.domains import Domain
from derive.rules.fitting.errors import FitError
from derive.rules.fitting.model import Model, trials
from derive.rules.fitting.quantities import dimensions, plain_name
from derive.tree.build import rational_value
from derive.tree.nodes import Expr, Symbol
from numeric.fit.charts import Definite, Simplex, Values
from numeric.fit.extents import is_sparse, limit_of, shape_of, size_of
from numeric.fit.program import Program
from proofs.fitting.binding import BLOCK, Bound
from proofs.fitting.censoring import censoring_flags

_MOST_ENTRIES = 10**8
"""Of one unknown."""


def complete(program: Program, bound: Bound, fixed: Mapping[Symbol, Any], with_flags: bool = True) -> Values:
    """Every known symbol and size by name, checked, with what the data imply: totals and censoring flags."""
    model, values = program.model, Values()
    arrays = {**bound.arrays, **fixed}
    for size in (each for each in model.sizes if each in arrays):
        if np.ndim(number := arrays.pop(size)) or not 1 <= number < _MOST_ENTRIES or number % 1:
            raise FitError(f"{plain_name(size.name)} is a size, so it must be a whole number from 1 up")
        values[size.name] = int(number)
    for symbol in (each for each in arrays if arrays[each].ndim):
        values[symbol.name] = _measured(symbol, arrays[symbol], values)
    _infer_counts(model, values)
    for symbol in (each for each in arrays if not arrays[each].ndim):
        values[symbol.name] = filled(arrays[symbol], shape_of(symbol, values), model.domain(symbol))
    for symbol in (*model.parameters, *(draw.symbol for draw in (*model.priors, *model.latents))):
        if np.prod(shape_of(symbol, values), dtype=float) > _MOST_ENTRIES and model.rows not in dimensions(symbol):
            raise FitError(f"{plain_name(symbol.name)} would have more than {_MOST_ENTRIES:,} entries")
    _add_totals(model, values, bound)
    observed = [each.symbol for each in model.observations]
    for symbol in sorted((each for each in model.known if each.name in values), key=lambda each: each not in observed):
        _check_values(model, symbol, values, bound)
    return values | censoring_flags(program, values, bound) if with_flags else values


def filled(number: Any, shape: tuple[int, ...], domain: Domain) -> Any:
    """One number stands for every entry, or for that multiple of the identity where the matrix is definite."""
    return np.broadcast_to(number * (np.eye(shape[-1]) if domain.structure == "definite" else 1), shape).copy()


def _measured(symbol: Symbol, array: Any, values: Values) -> Any:
    name, sizes = plain_name(symbol.name), dimensions(symbol)
    if array.ndim == len(sizes) + 1 and array.shape[-1] == 1 and not is_sparse(array):
        array = array[..., 0]
    elif array.ndim == len(sizes) - 1:
        array = array[..., None]
    if array.ndim != len(sizes):
        wanted = (
            ("one number", "one column", "a table")[len(sizes)]
            if len(sizes) < 3
            else f"an array with {len(sizes)} axes"
        )
        advice = rf"; for several columns declare it as a vector, as in {name}_i \in \mathbb{{R}}^d" * (len(sizes) == 1)
        raise FitError(f"{name} is {wanted} in the model, but has the shape {array.shape} in the data{advice}")
    if 0 in array.shape:
        raise FitError(f"{name} is empty")
    for size, length in zip(sizes, array.shape, strict=True):
        if len(missing := [each.name for each in size.free if each.name not in values]) == 1:
            base, slope = (size_of(size, values | {missing[0]: trial}) for trial in (0, 1))
            values[missing[0]] = max((length - base) // (slope - base), 1)
        if len(missing) < 2 and size_of(size, values) != length:
            raise FitError(
                f"{name} has the shape {array.shape}, "
                f"but the model and the other data make {_written(size)} {size_of(size, values)}"
            )
    return array if is_sparse(array) else np.ascontiguousarray(array)


def _written(size: Expr) -> str:
    return plain_name(size.name) if isinstance(size, Symbol) else "that length"


def _infer_counts(model: Model, values: Values) -> None:
    """The number of classes or groups is their largest label, unless it was set."""
    for size in (each for each in model.sizes if each.name not in values):
        labels = [
            each
            for each in model.known
            if each.name in values and any(bound.limit == size for bound in model.domain(each).upper)
        ]
        if not labels or not np.isfinite(largest := values[labels[0].name].max()):
            raise FitError(
                f"the data do not show the size {plain_name(size.name)}: give it, as in --set {plain_name(size.name)}=2"
            )
        values[size.name] = max(int(largest), 1)


def _add_totals(model: Model, values: Values, bound: Bound) -> None:
    for each in model.observations:
        if each.draw.distribution.name != "multinomial" or each.symbol.name not in values:
            continue
        totals, symbol = np.asarray(values[each.symbol.name].sum(axis=-1)), trials(each.draw)
        if symbol is not None:
            stated = values.setdefault(symbol.name, totals if dimensions(symbol) else totals.flat[0])
        elif (stated := rational_value(each.draw.distribution.parameters[0])) is None:
            continue
        if len(wrong := np.flatnonzero(totals != np.asarray(stated, float))):
            raise FitError(
                f"the counts of {plain_name(each.symbol.name)} in {bound.place(wrong[0])} "
                f"add up to {totals.flat[wrong[0]]:g}, "
                "which is not the model's number of trials: let that vary by row, as m_i"
            )


def _check_values(model: Model, symbol: Symbol, values: Values, bound: Bound) -> None:
    name, value, domain = plain_name(symbol.name), values[symbol.name], model.domain(symbol)
    if is_sparse(value):
        # The entries that are not stored are 0, and are checked as one more.
        entries = np.append(value.data, [0.0] * (value.nnz < value.shape[0] * value.shape[1]))
    else:
        entries = np.atleast_1d(value)
    is_limit = any(each.flag and symbol in each.flag.expr.free and symbol != each.symbol for each in model.observations)
    for start in range(0, len(entries), BLOCK):
        rows = slice(start, start + BLOCK)
        for broken, demand in _demands(domain, entries[rows], rows, values, may_be_infinite=is_limit):
            if broken.any():
                index = tuple(np.argwhere(broken)[0])
                has_rows = dimensions(symbol)[:1] == (model.rows,) and not is_sparse(value)
                place = f" in {bound.place(start + index[0])}" if has_rows else ""
                raise FitError(f"{name} is {entries[rows][index]:g}{place}, but must be {demand}")
    if domain.structure == "simplex" and not Simplex(value.shape).contains(value):
        raise FitError(f"the entries of {name} must add up to 1")
    if domain.structure == "definite" and not (np.allclose(value, value.mT) and Definite(value.shape).contains(value)):
        raise FitError(f"{name} must be symmetric and positive definite")


def _demands(
    domain: Domain, block: Any, rows: slice, values: Values, may_be_infinite: bool
) -> Iterator[tuple[Any, str]]:
    """Which entries break each demand, and what it is."""
    if not may_be_infinite:
        yield ~(np.abs(block) < 1e150), "finite, and small enough to square"
    if domain.options:
        options = [float(rational_value(each) or 0) for each in domain.options]
        yield ~np.isin(block, options), " or ".join(f"{each:g}" for each in options)
    if domain.integer:
        yield block != np.floor(block), "a whole number"
    for bounds, sign, words in ((domain.lower, 1, ("at least", "above")), (domain.upper, -1, ("at most", "below"))):
        for each in bounds:
            limit = limit_of(each, values)
            gap = sign * (block - (limit[rows] if np.ndim(limit) else limit))
            yield (
                gap <= 0 if each.strict else gap < 0,
                f"{words[each.strict]} {_written(each.limit) if np.ndim(limit) else f'{limit:g}'}",
            )
