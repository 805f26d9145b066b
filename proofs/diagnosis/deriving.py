"""Edits that the prover works out, where no small one helps."""

from collections.abc import Iterator

from derive.printer import latex
from derive.prover import answer
from derive.tree import nodes as t
from derive.tree.build import add, subtract
from derive.tree.nodes import ZERO, Expr
from derive.tree.problem import Claim, Hypotheses, Question
from derive.tree.traversal import contains
from proofs.diagnosis.edits import Edit, negated, terms_of, with_factor, with_term
from proofs.diagnosis.screening import SLOW
from proofs.diagnosis.sites import Site

_MOST_TERMS = 6


def derived_side(left: Expr, hypotheses: Hypotheses) -> Expr | None:
    found = answer(Question(left), hypotheses)
    return found.expr if found and found.expr != left else None


def derived_edits(claim: Claim, sites: list[Site], derived: Expr | None, hypotheses: Hypotheses) -> Iterator[Edit]:
    """A missing term or factor, where that is much shorter than the right side; else the `derived` left side.

    If that would only say the left side again, one term is derived, so that the others stay as they were written.
    """
    left, right, whole = derived or claim.left, claim.right, sites[0]
    has_parts = claim.kind == "=" and not any(contains(side, t.Group, *SLOW) for side in (left, right))
    term = derived_side(subtract(left, right), hypotheses) if has_parts else None
    if has_parts:
        longest = _length(derived or right) / 2
        if term and _length(term) < longest:
            yield with_term(whole, term)
        elif right.shape.is_scalar and (ratio := derived_side(t.Div(left, right), hypotheses)):
            yield from [with_factor(whole, ratio)] if _length(ratio) < longest else []
    if derived and sorted(latex(derived, hypotheses)) != sorted(latex(claim.left, hypotheses)):
        advice = "no small edit mends it; the fix is derived from the left side"
        yield Edit(whole, derived, "more than one small slip", advice)
    elif term:
        yield from _with_one_term(sites, term, hypotheses, _length(left) + _length(right))


def _with_one_term(sites: list[Site], lacking: Expr, hypotheses: Hypotheses, longest: int) -> Iterator[Edit]:
    """What is `lacking` as a term of its own, or taken up by the term with which it makes the shortest one."""
    whole = sites[0]
    options = [(_length(lacking), lacking, with_term(whole, lacking))]
    for site in [each for each in sites if each.ordinal is not None][:_MOST_TERMS]:
        if (new := derived_side(add(site.expr, lacking), hypotheses)) and new != ZERO:
            options.append((_length(new) - _length(site.expr), new, Edit(site, new, "a wrong term")))
    undoing = set(map(negated, terms_of(whole.expr)))
    for _, new, edit in sorted(options, key=lambda option: option[0]):
        if _length(new) < longest and undoing.isdisjoint(terms_of(new)):
            yield edit
            return


def _length(expr: Expr) -> int:
    return len(latex(expr))
