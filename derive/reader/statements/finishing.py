"""From what an attempt has gathered to complete hypotheses: sizes named, and implicit facts spelt out."""

from collections.abc import Sequence

from derive.errors import ReadError
from derive.printer import describe_shape, latex
from derive.reader.context import Definition
from derive.reader.formulas.definitions import pattern
from derive.reader.formulas.parser import Parser
from derive.reader.inference import Reshape, is_unknown
from derive.tree import nodes as t
from derive.tree.build import number
from derive.tree.distributions import draw_support
from derive.tree.nodes import INFINITY, ONE, Expr, Symbol
from derive.tree.problem import Hypotheses
from derive.tree.traversal import fresh_name, walk


def finish(parser: Parser, exprs: Sequence[Expr]) -> Hypotheses:
    """Afterwards `context.sizes.resolve` leaves no unknown size in `exprs`."""
    context = parser.context
    definitions = _patterns(parser)
    _refuse_truncation(parser, exprs)
    unit = Symbol("i")
    if any(unit in expr.free for expr in exprs) and not any(
        unit in each for each in (context.declared, context.free_indices, context.counts)
    ):
        context.doubts += ["i is read as a real number: complex numbers are not read"] * (
            "i" not in context.survey.indices
        )
    stated = [*context.facts, *context.implied]
    everything = [*context.draws.values(), *stated, *exprs]
    declared = [each for each in context.entries.values() if isinstance(each, Symbol) and each in context.hypothesised]
    _name_sizes(parser, [*everything, *declared, *definitions])
    resolve = context.sizes.resolve
    facts = [resolve(fact) for fact in stated]
    used = [resolve(each) for each in (*everything, *declared)]
    free = frozenset().union(*(each.free for each in used))
    facts += _implicit_facts(parser, used, free, facts)
    free = free.union(*(fact.free for fact in facts))
    order = [resolve(each) for each in context.entries.values() if isinstance(each, Symbol)]
    symbols = [each for each in dict.fromkeys([*order, *sorted(free, key=repr)]) if each in free]
    for symbol, key in context.shapeless.items():
        if (found := resolve(symbol)) in free and isinstance(found, Symbol) and (found.axes or found.family):
            if not key[1] or found.family:
                context.assuming.append(f"{'each ' * bool(key[1])}{found.name} is {describe_shape(found.shape)}")
    return Hypotheses(
        tuple(each for each in symbols if isinstance(each, Symbol)),
        tuple(dict.fromkeys(facts)),
        tuple(resolve(draw) for draw in context.draws.values()),  # type: ignore[misc]
        tuple(resolve(each) for each in definitions),  # type: ignore[misc]
        context.shapes_are_declared(),
    )


def _refuse_truncation(parser: Parser, exprs: Sequence[Expr]) -> None:
    """`z > 0` beside `z ∼ N(0, 1)` bounds a value of z, and would do nothing to E[z]."""
    context = parser.context
    unbounded = {symbol for symbol, draw in context.draws.items() if not draw_support(draw)}
    bounded = {symbol for fact in context.facts if isinstance(fact, t.Relation) for symbol in fact.free & unbounded}
    for symbol in (each for each in bounded if not any(each in expr.free for expr in exprs)):
        if any(isinstance(each, t.Law) and symbol in each.binds for expr in exprs for each in walk(expr)):
            raise ReadError(rf"a bound on the random {symbol.name} does not change its distribution: put it after \mid")


def _patterns(parser: Parser) -> list[t.Named]:
    """Reading each definition also reports a fault in one that the claim does not use."""
    context, patterns = parser.context, []
    for definition in [each for each in context.entries.values() if isinstance(each, Definition)]:
        doubts = list(context.doubts)
        try:
            patterns.append(pattern(parser, definition))
        except (ReadError, Reshape):
            # Without arguments to give its parameters their shapes, a function may not be readable.
            if definition.parameters is None or not any(used is definition for used, _ in context.bodies):
                raise
        context.doubts = doubts
    return patterns


def _name_sizes(parser: Parser, exprs: Sequence[Expr]) -> None:
    context = parser.context
    if not context.sizes.count:
        return
    unknowns = {each for expr in exprs for each in context.sizes.resolve(expr).free if is_unknown(each)}
    in_shapes = {
        size for expr in exprs for symbol in context.sizes.resolve(expr).free for size in symbol.free - {symbol}
    }
    counts = [each for each in map(Symbol, "nN") if each not in in_shapes and any(each in expr.free for expr in exprs)]
    if len(unknowns) == len(counts) == 1:  # as in I − 11ᵀ/n
        context.sizes.solved[unknowns.pop()] = counts[0]
        context.assuming.append(f"the size that is not stated is {counts[0].name}")
    elif unknowns and counts:
        context.doubts.append(f"nothing says which size {counts[0].name} is: declare the shapes")
    taken = set(context.survey.letters)
    for unknown in sorted(unknowns, key=lambda each: int(each.name[1:])):
        size = Symbol(fresh_name(taken, "dnmkpqr"))
        taken.add(size.name)
        context.sizes.solved[unknown] = size
        context.counts[size] = 1


def _implicit_facts(parser: Parser, used: Sequence[Expr], free: frozenset[Symbol], stated: list[Expr]) -> list[Expr]:
    context = parser.context
    facts: list[Expr] = []
    arrays = {
        each for expr in used for each in walk(expr) if isinstance(each, Symbol | t.Identity | t.Filled | t.Function)
    }
    sizes = dict.fromkeys(
        size for array in sorted(arrays, key=repr) for size in _sizes_of(array) if size.free and size.free <= free
    )
    for size in sizes:
        facts += [t.Belongs(symbol, "integers") for symbol in sorted(size.free, key=repr)]
        facts.append(t.Relation(">=", size, ONE))
    for index, ends in context.free_indices.items():
        lower, upper = map(context.sizes.resolve, ends)
        if index in free and index not in sizes and not any(map(is_unknown, upper.free)):
            facts += [t.Belongs(index, "integers"), t.Relation("<=", lower, index)]
            facts += [t.Relation("<=", index, upper)] if upper != INFINITY else []
    for symbol, least in context.counts.items():
        if (
            symbol in free
            and symbol not in sizes
            and t.Belongs(symbol, "integers") not in stated
            and symbol not in context.free_indices
        ):
            facts.append(t.Belongs(symbol, "integers"))
            facts += (
                [t.Relation(">=", symbol, number(least))]
                if least is not None and not _is_bounded(symbol, stated)
                else []
            )
            if least != 1:
                context.assuming.append(f"{latex(symbol)} is {'an integer' if least is None else 'a whole number'}")
    return facts


def _is_bounded(symbol: Symbol, stated: list[Expr]) -> bool:
    return t.Relation(">=", symbol, t.ZERO) in stated


def _sizes_of(array: Expr) -> tuple[Expr, ...]:
    if isinstance(array, t.Function):
        return *(size for axes in array.inputs for size in axes), *array.output, *array.family
    return *array.shape, *(array.family if isinstance(array, Symbol) else ())
