"""Small data sets drawn from a model by the oracle, which knows nothing that was derived."""

from typing import Any

import numpy as np

from derive.rules.fitting.model import Model
from derive.rules.fitting.observations import Observation
from derive.rules.fitting.quantities import unindexed
from derive.tree import nodes as t
from derive.tree.nodes import Expr, Symbol
from derive.tree.problem import Hypotheses
from derive.tree.traversal import walk
from numeric.fit.charts import Array
from numeric.fit.extents import block_for, shape_of
from numeric.oracle.evaluator import Log
from numeric.oracle.floats import Floats
from numeric.oracle.measure.families import FAMILIES
from numeric.oracle.points import draw_point, evaluator_at, satisfies

World = dict[Symbol, Any]
ROWS = 30


def simulate(model: Model, seed: int) -> World:
    """Values for all symbols: any that the hypotheses allow for the unknowns and constants, and draws for the rest."""
    rng, draws = np.random.default_rng(seed), [*model.latents, *(each.draw for each in model.observations)]
    order = [draw.symbol for draw in model.hypotheses.model]
    drawn = {draw.symbol for draw in draws}
    free = [each for each in model.hypotheses.symbols if each not in drawn]
    facts = (*model.hypotheses.facts, *model.hypotheses.supports)
    hypotheses = Hypotheses(tuple(free), tuple(fact for fact in facts if fact.free.isdisjoint(drawn)))
    sizes = {model.rows.name: ROWS} if isinstance(model.rows, Symbol) else {}
    world: World = draw_point(hypotheses, sizes=sizes, seed=seed)
    shown = {size for symbol in free for size in symbol.free - {symbol}}
    world |= {size: np.array(ROWS if size == model.rows else 3.0) for size in model.sizes if size not in shown}
    for symbol in free:
        if symbol not in model.sizes:
            moderate = world | {symbol: _moderate(model, symbol, world, rng)}
            world = moderate if satisfies(hypotheses, moderate) else world
    for draw in sorted(draws, key=lambda each: order.index(each.symbol)):
        world[draw.symbol] = sample(draw.distribution, world | _grid(draw, world), rng).reshape(
            _shape(draw.symbol, world)
        )
    for each in model.observations:
        if each.definition is not None:
            world |= _limits(model, each, world)
            world[each.symbol] = value_of(each.definition, world | _grid(each.draw, world)).reshape(
                _shape(each.symbol, world)
            )
    return world


def sample(distribution: t.Distribution, world: World, rng: np.random.Generator, count: int | None = None) -> Array:
    """`count` values, or one for each element of the batch that the arrays' extra leading axes make."""
    with Floats() as floats:
        evaluator, _ = evaluator_at(floats, world)
        parameters = [evaluator.value(each) for each in distribution.parameters]
        spread = [np.broadcast_to(each, (count or evaluator.batch, *each.shape[1:])) for each in parameters]
        values = np.asarray(FAMILIES[distribution.name].sample(rng, *spread), float)
        return values.reshape(len(values), *map(evaluator.size, distribution.shape.axes))


def value_of(expr: Expr, world: World) -> Array:
    """With an axis for the batch in front."""
    with Floats() as floats:
        evaluator, _ = evaluator_at(floats, world, Log(np.random.default_rng(0)))
        return np.array(evaluator.spread(evaluator.value(expr))).reshape(-1, *map(evaluator.size, expr.shape.axes))


def _moderate(model: Model, symbol: Symbol, world: World, rng: np.random.Generator) -> Array:
    """Values of order 1 make classes overlap and censoring partial, which is what tests an E-step."""
    domain = model.domain(symbol)
    if domain.integer or domain.options or any(each.limit.free for each in (*domain.lower, *domain.upper)):
        return world[symbol]
    block = block_for(domain, _shape(symbol, world), {})
    return block.value(rng.normal(size=block.size) * np.where(block.logarithmic, 0.3, 0.6) + 0.2 * block.logarithmic)


def _limits(model: Model, observation: Observation, world: World) -> World:
    """Each limit that is a known symbol is put among the drawn values, so that it hides some and not all."""
    assert observation.definition is not None
    limits, drawn = {}, world[observation.draw.symbol]
    for node in walk(observation.definition):
        if isinstance(node, t.Apply) and node.function in ("min", "max"):
            for symbol, _ in map(unindexed, node.arguments):
                if isinstance(symbol, Symbol) and symbol != observation.draw.symbol and symbol not in model.parameters:
                    level = np.quantile(drawn, 0.7 if node.function == "min" else 0.3, method="nearest")
                    limits[symbol] = np.full(_shape(symbol, world), level)
    return limits


def _shape(symbol: Symbol, world: World) -> tuple[int, ...]:
    return shape_of(symbol, {each.name: value for each, value in world.items()})


def _grid(draw: t.Draw, world: World) -> World:
    """All values of a draw's indices, as one batch."""
    lengths = _shape(draw.symbol, world)[: len(draw.indices)]
    return {index: places.ravel() + 1.0 for index, places in zip(draw.indices, np.indices(lengths), strict=True)}
