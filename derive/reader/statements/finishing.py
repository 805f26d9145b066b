"""From what an attempt has gathered to complete hypotheses: sizes named, and implicit facts spelt out."""

from collections.abc import Sequence

from derive.errors import ReadError
from derive.printer import describe_shape, latex
from derive.reader.context import Context, Definition
from derive.reader.formulas.definitions import pattern
from derive.reader.formulas.parser import Parser
from derive.reader.formulas.sets import integer_between
from derive.reader.inference import Reshape, is_unknown
from derive.reader.statements.doubts import doubt_imaginary_unit
from derive.tree import nodes as t
from derive.tree.build import number
from derive.tree.distributions import draw_support
from derive.tree.nodes import ONE, Expr, Symbol
from derive.tree.problem import Hypotheses
from derive.tree.traversal import fresh_name, walk

_SIZED = (Symbol, t.Identity, t.Filled, t.Function)


def finish(parser: Parser, exprs: Sequence[Expr]) -> Hypotheses:
    """Afterwards `context.sizes.resolve` leaves no unknown size in `exprs`."""
    context = parser.context
    definitions = _patterns(parser)
    _refuse_truncation(context, exprs)
    doubt_imaginary_unit(context, exprs)
    stated = [*context.facts, *context.implied]
    entries = [each for each in context.entries.values() if isinstance(each, Symbol)]
    everything = [*context.draws.values(), *stated, *exprs, *(each for each in entries if each in context.hypothesised)]
    _name_sizes(context, [*everything, *definitions])
    resolve = context.sizes.resolve
    used = resolve(t.Group(tuple(everything)))
    facts = [resolve(fact) for fact in stated]
    facts += _implicit_facts(context, used, set(facts))
    free = used.free.union(*(fact.free for fact in facts))
    symbols = dict.fromkeys(each for each in map(resolve, entries) if each in free)
    for symbol, (_, count) in context.shapeless.items():
        if (found := resolve(symbol)) in free and (found.family or (found.axes and not count)):
            context.assuming.append(f"{'each ' * bool(count)}{found.name} is {describe_shape(found.shape)}")
    return Hypotheses(
        (*symbols, *sorted(free.difference(symbols), key=repr)),
        tuple(dict.fromkeys(facts)),
        tuple(map(resolve, context.draws.values())),
        tuple(map(resolve, definitions)),
        context.shapes_are_declared(),
    )


def _refuse_truncation(context: Context, exprs: Sequence[Expr]) -> None:
    """`z > 0` beside `z ∼ N(0, 1)` bounds a value of z, and would do nothing to E[z]."""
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


def _name_sizes(context: Context, exprs: Sequence[Expr]) -> None:
    if not context.sizes.count:
        return
    written = frozenset().union(*(expr.free for expr in exprs))
    free = frozenset().union(*(context.sizes.resolve(symbol).free for symbol in written))
    unknowns = set(filter(is_unknown, free))
    in_shapes = {size for symbol in free for size in symbol.free - {symbol}}
    counts = [each for each in map(Symbol, "nN") if each in written and each not in in_shapes]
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


def _implicit_facts(context: Context, used: Expr, stated: set[Expr]) -> list[Expr]:
    """That sizes, free indices and counts are integers, with their bounds."""
    facts: list[Expr] = []
    free = used.free
    arrays = sorted((each for each in walk(used) if isinstance(each, _SIZED) and each.free - {each}), key=repr)
    sizes = dict.fromkeys(size for array in arrays for size in _sizes_of(array) if size.free and size.free <= free)
    for size in sizes:
        facts += [t.Belongs(symbol, "integers") for symbol in sorted(size.free, key=repr)]
        facts.append(t.Relation(">=", size, ONE))
    for index, ends in context.free_indices.items():
        lower, upper = map(context.sizes.resolve, ends)
        if index in free and index not in sizes and not any(map(is_unknown, upper.free)):
            facts += integer_between(index, lower, upper)
    for symbol, least in context.counts.items():
        is_settled = symbol in sizes or symbol in context.free_indices or t.Belongs(symbol, "integers") in stated
        if is_settled or symbol not in free:
            continue
        facts.append(t.Belongs(symbol, "integers"))
        if least is not None and t.Relation(">=", symbol, t.ZERO) not in stated:
            facts.append(t.Relation(">=", symbol, number(least)))
        if least != 1:
            context.assuming.append(f"{latex(symbol)} is {'an integer' if least is None else 'a whole number'}")
    return facts


def _sizes_of(array: Expr) -> tuple[Expr, ...]:
    if isinstance(array, t.Function):
        return *(size for axes in array.inputs for size in axes), *array.output, *array.family
    return *array.shape, *(array.family if isinstance(array, Symbol) else ())
