"""Which rows are censored: those that the user marks, or those at their limit."""

import numpy as np

from derive.rules.fitting.errors import FitError
from derive.rules.fitting.observations import ABOVE, BELOW, IMPOSSIBLE, Observation, Tail
from derive.rules.fitting.quantities import plain_name
from numeric.fit.charts import Array, Values
from numeric.fit.program import Program
from proofs.fitting.binding import Bound, first_row


def censoring_flags(program: Program, values: Values, bound: Bound) -> Values:
    return {
        each.flag.symbol.name: _at_limits(program, each, values, bound)
        if bound.censored is None
        else _marked(each, values, bound.censored)
        for each in program.model.observations
        if each.flag and each.symbol.name in values
    }


def _side(tail: Tail) -> int:
    return ABOVE if tail.operator == ">=" else BELOW


def _marked(observation: Observation, values: Values, marks: Array) -> Array:
    if values[observation.symbol.name].shape != marks.shape:
        raise FitError("--censored marks whole rows, so the censored variable must be one column")
    return marks * float(_side(observation.tails[0]))


def _at_limits(program: Program, observation: Observation, values: Values, bound: Bound) -> Array:
    """A limit and the values at it may have been rounded differently, as when one went through single precision."""
    name, seen = plain_name(observation.symbol.name), values[observation.symbol.name]

    def flags_of(moved: Array) -> Array:
        assert observation.flag is not None
        found = program.function("flags")(values | {observation.symbol.name: moved})
        return np.asarray(found[observation.flag.symbol.name])

    def within(distance: Array | float) -> Array:
        """The side of the limit that each value is this near to, or 0."""
        return ABOVE * (flags_of(seen + distance) == IMPOSSIBLE) + BELOW * (flags_of(seen - distance) == IMPOSSIBLE)

    flags, sides = flags_of(seen), [_side(tail) for tail in observation.tails]
    if not (flags == IMPOSSIBLE).any() and all((flags == side).any() for side in sides):
        return flags
    spread = float(np.std(seen))
    near = within(np.minimum(1e-6 * np.abs(seen), 1e-4 * spread))
    flags = np.where(near != 0, near, flags)
    if (row := first_row(np.atleast_1d(flags), lambda block: block == IMPOSSIBLE)) is not None:
        raise FitError(
            f"{name} is beyond the limit at which it is censored in {bound.place(row)}, "
            f"where it is {np.atleast_1d(seen)[row]}"
        )
    for side in (each for each in sides if not (flags == each).any() and not bound.table.is_new):
        if (heap := seen[within(0.01 * spread) == side]).size >= max(3, 0.02 * seen.size):
            raise FitError(
                f"no value of {name} is at the limit at which it is censored, but {heap.size} are just short of it, "
                f"such as {heap[0]}: give the limit with all its digits, or mark the rows with --censored"
            )
    return flags
