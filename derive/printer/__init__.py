"""From the tree to LaTeX that reads back in."""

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
    known = hypotheses or Hypotheses()
    defined = frozenset(each.name for each in known.definitions)
    symbols = {each.name for each in (*known.symbols, *walk(expr)) if isinstance(each, Symbol | t.Function)}
    return Printer(defined | symbols, hypotheses).text(expr)


def claim_latex(claim: Claim, hypotheses: Hypotheses | None = None, continued: bool = False) -> str:
    """A later step of a chain is `continued`, and starts with its relation sign."""
    right = latex(claim.right, hypotheses) + r" + \text{const}" * (claim.kind == "constant")
    left = "" if continued else latex(claim.left, hypotheses) + " "
    return f"{left}{RELATION_SIGNS[claim.kind]} {right}"


def hypotheses_latex(hypotheses: Hypotheses) -> tuple[str, ...]:
    """Each symbol's shape, the facts, the draws and the definitions."""
    drawn = {draw.symbol for draw in hypotheses.model}
    integers = {
        fact.value for fact in hypotheses.facts if isinstance(fact, t.Belongs) and fact.collection == "integers"
    }
    counts = {each for each in integers if t.Relation(">=", each, ONE) in hypotheses.facts and each.shape.is_scalar}
    said = {fact for each in counts for fact in (t.Belongs(each, "integers"), t.Relation(">=", each, ONE))}
    groups: dict[tuple[str, str], list[str]] = {}
    for symbol in (each for each in hypotheses.symbols if each not in drawn):
        indices = fresh_indices(len(symbol.family), *hypotheses.symbols)
        sizes = r" \times ".join(map(latex, symbol.axes))
        collection = r"\mathbb{N}" if symbol in counts else r"\mathbb{R}" + (script("^", sizes) if sizes else "")
        ranges = "".join(
            rf", \quad {index.name} = 1, \dots, {latex(size)}"
            for index, size in zip(indices, symbol.family, strict=True)
        )
        groups.setdefault((collection, ranges), []).append(latex(entry(replace(symbol, origin=1), *indices)))
    lines = [rf"{', '.join(names)} \in {collection}{ranges}" for (collection, ranges), names in groups.items()]
    lines += [latex(each, hypotheses) for each in (*hypotheses.facts, *hypotheses.model) if each not in said]
    return *lines, *(f"{latex(each, hypotheses)} := {latex(each.body, hypotheses)}" for each in hypotheses.definitions)


def describe_shape(shape: Shape) -> str:
    rows, columns = (latex(size) for size in shape)
    if shape.is_scalar:
        return "a scalar"
    return f"a vector of length {rows}" if shape.is_vector else f"a {rows} × {columns} matrix"
