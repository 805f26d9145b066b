"""Arbitrary smooth functions. Each gets a random member that is no polynomial and has no symmetry."""

from zlib import crc32

import numpy as np

from derive.tree import nodes as t
from derive.tree.shapes import is_entrywise, shape_of_axes
from numeric.oracle.arithmetic import Array
from numeric.oracle.evaluator import Evaluator, Rule
from numeric.oracle.rules.derivatives import rounded_from_balls, slope, step_sizes

_RIDGES = 4
_STEEPNESS = ((1, 2**20), (2**20, 1), (1, 2**10), (16, 16))
STEEP = 1000
"""Above this seed the functions are large and steep, since no bound holds of all functions."""


def coefficients(name: str, seed: int, members: int, outputs: int, inputs: int) -> tuple[Array, Array, Array]:
    """Weights c, offsets b and directions w of c₀ s₀ + c₁ arctan s₁ + c₂ / (1 + s₂²) + c₃ √(1 + s₃²), s = w·x + b."""
    pair, negated = divmod(seed - 1, 2) if seed > STEEP else (seed, 0)
    rng = np.random.default_rng([crc32(name.encode()), pair])
    shape = (members, outputs, _RIDGES, inputs + 2)
    drawn = rng.integers(1, 9, shape) * rng.choice([-0.125, 0.125], shape)
    height, speed = _STEEPNESS[pair % len(_STEEPNESS)] if seed > STEEP else (1, 1)
    return (-1) ** negated * height * drawn[..., 0] * [1, 4, 4, 1], 2 * drawn[..., 1], speed * drawn[..., 2:]


def describe(evaluator: Evaluator, function: t.Function) -> str:
    """The member in use, as short text."""
    inputs = sum(int(np.prod([evaluator.size(size) for size in axes])) for axes in function.inputs)
    if function.family or function.output or inputs > 1:
        return f"smooth test function {evaluator.log.functions}"
    weights, offsets, directions = (
        each.ravel() for each in coefficients(function.name, evaluator.log.functions, 1, 1, 1)
    )
    ridges = [f"({w:g}x {b:+g})" for w, b in zip(directions, offsets, strict=True)]
    text = "{:g}{} {:+g} arctan{} {:+g}/(1 + {}²) {:+g} √(1 + {}²)".format(
        *(part for pair in zip(weights, ridges, strict=True) for part in pair)
    )
    bounds = (function.lower is not None) + (function.upper is not None)
    return "x ↦ " + (text, f"its bound ± softplus({text})", f"sigmoid({text}), scaled to its range")[bounds]


def _call(evaluator: Evaluator, node: t.Call) -> Array:
    arithmetic, function = evaluator.arithmetic, node.function
    if node.primes and arithmetic.for_balls:
        return rounded_from_balls(evaluator, node)
    family = [evaluator.size(size) for size in function.family]
    member, valid = np.zeros(1, dtype=int), np.ones(1, dtype=bool)
    for size, index in zip(family, node.indices, strict=True):
        offsets, inside = evaluator.positions(index, size)
        member, valid = member * size + offsets, valid if inside is None else valid & inside
    arguments = [evaluator.spread(evaluator.value(argument)) for argument in node.arguments]
    points = np.concatenate([argument.reshape(evaluator.batch, -1) for argument in arguments], axis=1)
    if is_entrywise(function):
        points, shape, outputs = points[:, :, None], arguments[0].shape[1:], 1
    else:
        points, shape = points[:, None, :], tuple(map(evaluator.size, shape_of_axes(function.output)))
        outputs = shape[0] * shape[1]
    drawn = coefficients(function.name, evaluator.log.functions, int(np.prod(family)), outputs, points.shape[-1])
    weights, offsets, directions = (arithmetic.array(each)[member][:, None] for each in drawn)
    lower, upper = (None if bound is None else evaluator.value(bound) for bound in (function.lower, function.upper))
    one, apply = arithmetic.one, arithmetic.apply

    def values(at: Array, primes: int) -> Array:
        """From (batch, points, inputs) to (batch, points, outputs)."""
        if primes:
            evaluator.log.note("differences")
            centre = values(at, primes - 1)
            steps = step_sizes(arithmetic, at, centre, primes - 1)

            def moved(multiples: Array) -> Array:
                return np.stack([values(at + arithmetic.array(steps * k), primes - 1) for k in multiples], axis=-1)

            return slope(arithmetic, moved, centre, steps)
        s = np.moveaxis((directions * at[:, :, None, None, :]).sum(axis=-1) + offsets, -1, 0)
        ridges = s[0], apply("atan", s[1]), arithmetic.divide(one, one + s[2] * s[2]), apply("sqrt", one + s[3] * s[3])
        free = (weights * np.stack(ridges, axis=-1)).sum(axis=-1)
        if lower is not None and upper is not None:
            return lower + arithmetic.divide(upper - lower, one + apply("exp", -free))
        if lower is None and upper is None:
            return free
        softplus = apply("log1p", apply("exp", free)) if arithmetic.rigorous else np.logaddexp(0, free)
        return upper - softplus if lower is None else lower + softplus

    return arithmetic.only(valid[:, None, None], values(points, node.primes).reshape(-1, *shape))


RULES: dict[type, Rule] = {t.Call: _call}
