"""What a whole claim shows of a meaning that is not read, and for which it is not to be called wrong."""

from collections import Counter
from collections.abc import Sequence

from derive.reader.context import Context, Definition
from derive.reader.formulas.names import whole_name
from derive.reader.inference import customary_rank, stem
from derive.reader.tokens import Cursor, Tokens, letters_in, runs_in
from derive.tree.nodes import Expr, Symbol

_D, _UNIT = Symbol("d"), Symbol("i")


def doubt_unexplained(context: Context, runs: Sequence[Tokens], sides: Sequence[Expr]) -> None:
    """A name that an equation brings in may stand for something, as in S² = Σ (x_i − x̄)² / (n − 1) or p(x) = f / Z."""
    left, right = sides[0].free, frozenset().union(*(side.free for side in sides[1:]))
    if not (new := {each for each in left ^ right if _is_unexplained(context, each)}):
        return
    is_named = whole_name(runs[0]) is not None and not isinstance(sides[1], Symbol)
    is_about_data = not right.isdisjoint(context.hypothesised.difference(context.counts))
    if (is_named or is_about_data) and left.difference(context.counts) <= new and left & new:
        names, advice = left & new, "if this defines it, make it a hypothesis"
    elif context.hypothesised:
        uses = Counter(token.text for side in runs for run in runs_in(side) for token in run if token.kind == "letter")
        names = frozenset(each for each in right & new if uses[stem(each.name)] == 1 and _looks_defined(each.name))
        advice = "define it with :=, or declare it"
    else:
        return
    context.doubts += [f"nothing says what {name} is: {advice}" for name in sorted(each.name for each in names)]


def _looks_defined(name: str) -> bool:
    """As Z, μ_n and a sample's s do. Any other small letter stands for any number."""
    return name == "s" or "_" in name or customary_rank(name) == 2


def _is_unexplained(context: Context, symbol: Symbol) -> bool:
    """Whether it is no index or size, and no hypothesis mentions it."""
    if symbol not in context.shapeless or symbol in context.declared or symbol in context.free_indices:
        return False
    if symbol.name in context.survey.sizes or context.has_other_meaning(symbol.name):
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
