"""What a whole claim shows of a meaning that is not read, and for which it is not to be called wrong."""

from collections.abc import Sequence

from derive.reader.context import Context, Definition
from derive.reader.formulas.names import whole_name
from derive.reader.inference import customary_rank, is_unknown, stem
from derive.reader.tokens import Cursor, Tokens, letters_in, runs_in
from derive.tree.nodes import Expr, Symbol

_D, _UNIT = Symbol("d"), Symbol("i")


def doubt_unexplained(context: Context, subject: Tokens, sides: Sequence[Expr]) -> None:
    """A name that only one side has may stand for something, as in S² = Σ (x_i − x̄)² / (n − 1) or p(x) = f / Z."""
    left, right = sides[0].free, frozenset().union(*(side.free for side in sides[1:]))
    if not (new := {each for each in left ^ right if _is_unexplained(context, each)}):
        return
    values = {each for each in left.difference(context.counts, context.free_indices) if not is_unknown(each)}
    is_named = whole_name(subject) is not None and bool(right) and not isinstance(sides[1], Symbol)
    if values <= new and (is_named or not right.isdisjoint(context.hypothesised.difference(context.counts))):
        names, advice = values, "if this defines it, make it a hypothesis"
    else:
        # On the left, a name is likelier one that the right side has lost, unless it is the X of declared x_i.
        known = {stem(each.name) for each in context.hypothesised}
        brought_in = {each for each in new if each in right or stem(each.name).lower() in known} if known else set()
        names, advice = {each for each in brought_in if _looks_defined(each)}, "define it with :=, or declare it"
    context.doubts += [f"nothing says what {name} is: {advice}" for name in sorted(each.name for each in names)]


def _looks_defined(symbol: Symbol) -> bool:
    """As Z, μ_n, an array and a sample's s do. Any other small letter stands for any number."""
    name = symbol.name
    return bool(symbol.axes or symbol.family) or name == "s" or "_" in name or customary_rank(name) == 2


def _is_unexplained(context: Context, symbol: Symbol) -> bool:
    """Whether it is no index or size, and no hypothesis mentions it."""
    if symbol not in context.shapeless or symbol in context.declared or symbol in context.free_indices:
        return False
    if symbol.name in context.survey.sizes or context.has_other_meaning(stem(symbol.name)):
        return False
    bodies = (each.body for each in context.entries.values() if isinstance(each, Definition))
    if any(stem(symbol.name) in letters_in(body) for body in bodies):
        return False
    return not any(symbol in each.free for each in (*context.facts, *context.draws.values()))


def doubt_differentials(context: Context, tokens: Tokens, sides: Sequence[Expr]) -> None:
    """As in d(xy) = x dy + y dx, where each d stands before a value."""
    if "d" not in context.survey.letters or context.is_spoken_for("d") or all(_D not in side.free for side in sides):
        return
    uses = [Cursor(run, at) for run in runs_in(tokens) for at, token in enumerate(run) if token.is_letter("d")]
    if len(uses) > 1 and all(use.peek(1).kind != "sign" for use in uses):
        context.doubts.append(r"d is read as a number: write differentials as derivatives, with \frac{d}{dx}")


def doubt_imaginary_unit(context: Context, exprs: Sequence[Expr]) -> None:
    if "i" in context.survey.indices or not any(_UNIT in expr.free for expr in exprs):
        return
    if not any(_UNIT in each for each in (context.declared, context.free_indices, context.counts)):
        context.doubts.append("i is read as a real number: complex numbers are not read")
