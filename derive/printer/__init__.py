"""From the tree to LaTeX that reads back in."""

from collections.abc import Callable
from dataclasses import replace

from derive.printer.pieces import script
from derive.printer.rules import RELATION_SIGNS, Printer
from derive.tree import nodes as t
from derive.tree.build import entry
from derive.tree.nodes import ONE, Expr, Shape, Symbol
from derive.tree.problem import Claim, Hypotheses
from derive.tree.traversal import fresh_indices, walk


def latex(expr: Expr, hypotheses: Hypotheses | None = None) -> str:
    """With `hypotheses`, a built-in name that the user has taken for something else gets another spelling."""
    return _printer(hypotheses, expr).text(expr)


def _printer(hypotheses: Hypotheses | None, *exprs: Expr) -> Printer:
    known: tuple[Symbol | t.Named, ...] = (*hypotheses.symbols, *hypotheses.definitions) if hypotheses else ()
    inside = (each.name for each in walk(t.Group(exprs)) if isinstance(each, Symbol | t.Function))
    return Printer(frozenset([*(each.name for each in known), *inside]), hypotheses)


def claim_latex(claim: Claim, hypotheses: Hypotheses | None = None, continued: bool = False) -> str:
    """A later step of a chain is `continued`, and starts with its relation sign."""
    right = latex(claim.right, hypotheses) + r" + \text{const}" * (claim.kind == "constant")
    left = "" if continued else latex(claim.left, hypotheses) + " "
    return f"{left}{RELATION_SIGNS[claim.kind]} {right}"


def hypotheses_latex(hypotheses: Hypotheses) -> tuple[str, ...]:
    """Each symbol's shape, the facts, the draws and the definitions."""
    facts, definitions = hypotheses.facts, hypotheses.definitions
    text = _printer(hypotheses, *facts, *hypotheses.model, *definitions).text
    integers = {fact.value for fact in facts if isinstance(fact, t.Belongs) and fact.collection == "integers"}
    stated = set(facts)
    counts = {each for each in integers if each.shape.is_scalar and t.Relation(">=", each, ONE) in stated}
    said = {fact for each in counts for fact in (t.Belongs(each, "integers"), t.Relation(">=", each, ONE))}
    return (
        *_declarations(hypotheses, counts, text),
        *(text(each) for each in (*facts, *hypotheses.model) if each not in said),
        *(f"{text(each)} := {text(each.body)}" for each in definitions),
    )


def _declarations(hypotheses: Hypotheses, counts: set[Expr], text: Callable[[Expr], str]) -> list[str]:
    """One line for the symbols of each shape."""
    drawn = {draw.symbol for draw in hypotheses.model}
    most = max((len(symbol.family) for symbol in hypotheses.symbols), default=0)
    indices = fresh_indices(most, *hypotheses.symbols) if most else ()
    groups: dict[str, list[str]] = {}
    for symbol in (each for each in hypotheses.symbols if each not in drawn):
        sizes = r" \times ".join(map(text, symbol.axes))
        collection = r"\mathbb{N}" if symbol in counts else r"\mathbb{R}" + (script("^", sizes) if sizes else "")
        for index, size in zip(indices, symbol.family, strict=False):
            collection += rf", \quad {index.name} = 1, \dots, {text(size)}"
        member = entry(replace(symbol, origin=1), *indices[: len(symbol.family)]) if symbol.family else symbol
        groups.setdefault(collection, []).append(text(member))
    return [rf"{', '.join(names)} \in {collection}" for collection, names in groups.items()]


def describe_shape(shape: Shape) -> str:
    rows, columns = (latex(size) for size in shape)
    if shape.is_scalar:
        return "a scalar"
    return f"a vector of length {rows}" if shape.is_vector else f"a {rows} × {columns} matrix"
