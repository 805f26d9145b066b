"""The smallest change that makes a wrong claim true: an edit, the derived right side, or one more hypothesis."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import combinations, islice

from derive.printer import latex
from derive.printer.rules import RELATION_SIGNS
from derive.prover import answer
from derive.tree import nodes as t
from derive.tree.build import subtract
from derive.tree.nodes import ZERO, Expr
from derive.tree.problem import Claim, Hypotheses, Problem, Question
from derive.tree.traversal import contains, unnamed
from numeric.oracle import Inconclusive, evaluate, examine
from numeric.oracle.floats import Floats
from proofs.diagnosis.edits import DERIVED, SAME_DOMAIN, Edit, Site, edits, scaled
from proofs.diagnosis.screening import screen
from proofs.diagnosis.verifying import mends, with_right_side
from proofs.result import Case, Place, Result

_MOST_EDITS = 1200
_MOST_SLOW_EDITS = 40
_MOST_VERIFIED = 4
_SLOW = (t.Integral, t.Law, t.Optimum, t.Limit, t.Entropy, t.Divergence)
_OTHER_ORDERS = {"<": ("<=", ">", ">="), ">": (">=", "<", "<="), "<=": (">=",), ">=": ("<=",), "succ": ("succeq",)}


def mend(case: Case, problem: Problem, claim: Claim, result: Result) -> Result:
    step = next(at for at, each in enumerate(problem.claims) if each is claim)
    with suppress(Inconclusive):
        if claim.kind == "approx":
            result = _rounded(case, claim, step, result)
        elif claim.kind in _OTHER_ORDERS or claim.kind in ("!=", "succeq"):
            result = _reordered(problem.hypotheses, claim, result)
        else:
            result = _corrected(case, problem.hypotheses, claim, step, result)
    if missing := _missing_hypothesis(problem.hypotheses, claim):
        advice = f"{result.advice}; as it stands, it is true if {missing}" if result.advice else f"true if {missing}"
        return replace(result, advice=advice, hint=result.hint or "a hypothesis is missing")
    return result


def derived_side(left: Expr, hypotheses: Hypotheses) -> Expr | None:
    found = answer(Question(left), hypotheses)
    return found.expr if found and found.expr != left else None


def _corrected(case: Case, hypotheses: Hypotheses, claim: Claim, step: int, result: Result) -> Result:
    # A closed form is the better target for an optimum, and the only one for a distribution or several estimates.
    is_hard = contains(claim.left, t.Optimum) or isinstance(claim.left, t.Law)
    derived = derived_side(claim.left, hypotheses) if is_hard else None
    has_value = not isinstance(claim.left, t.Law) and not isinstance(claim.right, t.Group)

    def candidates() -> Iterator[Edit]:
        if derived or has_value:
            with suppress(Inconclusive):
                yield from _likely_edits(claim, derived or claim.left, hypotheses)
        yield from _derived_edits(claim, derived if is_hard else derived_side(claim.left, hypotheses), hypotheses)

    restated = sorted(latex(claim.left, hypotheses))
    for edit in candidates():
        right = latex(edit.site.put(edit.replacement), hypotheses)
        fix = right + r" + \text{const}" * (claim.kind == "constant")
        if sorted(right) == restated and edit.kind == DERIVED:
            continue
        if mends(case, with_right_side(case, claim, fix), step, same_domain=edit.kind in SAME_DOMAIN):
            span = edit.site.expr.span
            place = Place(case.claim, *span) if span else result.place
            return replace(result, fix=fix, advice=edit.sentence, hint=f"look for {edit.kind} here", place=place)
    return result


def _likely_edits(claim: Claim, target: Expr, hypotheses: Hypotheses) -> Iterator[Edit]:
    used = claim.left.free | claim.right.free
    symbols: list[Expr] = [each for each in hypotheses.symbols if each in used]
    values = [each for each in hypotheses.definitions if not isinstance(unnamed(each), t.Distribution)]
    symbols += [each for each in values if not each.arguments and not each.indices and each.free <= used]
    candidates = islice(edits(claim.right, symbols), _MOST_SLOW_EDITS if contains(claim.right, *_SLOW) else _MOST_EDITS)
    with Floats() as floats:
        matches = screen(claim, target, hypotheses, floats)
        yield from islice((edit for edit in candidates if matches(edit.site.put(edit.replacement))), _MOST_VERIFIED)


def _derived_edits(claim: Claim, derived: Expr | None, hypotheses: Hypotheses) -> Iterator[Edit]:
    """A missing term or factor, where that is much shorter than the whole right side; else that whole."""
    left, right, site = derived or claim.left, claim.right, Site(claim.right, lambda new: new)
    if claim.kind == "=" and not any(contains(side, t.Group, *_SLOW) for side in (left, right)):
        longest = len(latex(derived or right)) / 2
        if (term := derived_side(subtract(left, right), hypotheses)) and len(latex(term)) < longest:
            terms = [each for side in (right, term) for each in (side.terms if isinstance(side, t.Add) else [side])]
            yield Edit(site, t.Add(tuple(terms)), "a missing term", "{site} lacks {0}", (term,))
        elif (
            right.shape.is_scalar
            and (ratio := derived_side(t.Div(left, right), hypotheses))
            and len(latex(ratio)) < longest
        ):
            yield Edit(site, scaled(right, ratio), "a factor", "{site} needs a factor {0}", (ratio,))
    if derived is not None:
        yield Edit(site, derived, DERIVED, "no small edit mends it; the fix is derived from the left side")


def _rounded(case: Case, claim: Claim, step: int, result: Result) -> Result:
    if claim.left.free or not claim.left.shape.is_scalar or claim.decimals < 0:
        return result
    fix = f"{float(evaluate(claim.left, {}).value):.{claim.decimals}f}"
    if not mends(case, with_right_side(case, claim, fix), step):
        return result
    return replace(result, fix=fix, advice=f"the value rounds to {fix}", hint="look at the digits")


def _reordered(hypotheses: Hypotheses, claim: Claim, result: Result) -> Result:
    for kind in _OTHER_ORDERS.get(claim.kind, ()):
        if _holds(replace(claim, kind=kind), hypotheses):  # type: ignore[arg-type]
            return replace(
                result,
                advice=f"true with {RELATION_SIGNS[kind]} for {RELATION_SIGNS[claim.kind]}",
                hint="look at the relation sign",
            )
    return result


def _missing_hypothesis(hypotheses: Hypotheses, claim: Claim) -> str | None:
    if contains(claim.left, *_SLOW) or contains(claim.right, *_SLOW):
        return None
    for words, condition in islice(_usual_hypotheses(hypotheses, claim), 8):
        if _holds(claim, replace(hypotheses, facts=(*hypotheses.facts, condition))):
            return words
    return None


def _usual_hypotheses(hypotheses: Hypotheses, claim: Claim) -> Iterator[tuple[str, Expr]]:
    """What people forget to assume, for the symbols that have nothing like it yet."""
    used = claim.left.free | claim.right.free
    bounded = {side for fact in hypotheses.facts if isinstance(fact, t.Relation) for side in (fact.left, fact.right)}
    plain = [each for each in hypotheses.symbols if each in used and not each.family]
    squares = [each for each in plain if each.shape.is_matrix and each.shape.rows == each.shape.columns]
    is_order = claim.kind not in ("=", "constant", "proportional")
    for matrix in (each for each in squares if each not in bounded):
        yield f"{matrix.name} is symmetric", t.Relation("=", matrix, t.Transpose(matrix))
        if is_order:
            yield f"{matrix.name} is positive definite", t.Relation("succ", matrix, ZERO)
    if is_order or contains(t.Group((claim.left, claim.right)), t.Apply, t.Norm, t.Power):
        for scalar in (each for each in plain if each.shape.is_scalar and each not in bounded):
            yield f"{scalar.name} > 0", t.Relation(">", scalar, ZERO)
    for left, right in combinations(squares, 2):
        if left.shape == right.shape and len(squares) == 2:
            yield f"{left.name} and {right.name} commute", t.Relation("=", t.Mul((left, right)), t.Mul((right, left)))


def _holds(claim: Claim, hypotheses: Hypotheses) -> bool:
    return all(examine(claim, hypotheses, seconds=1, effort=effort).status == "holds" for effort in ("quick", "full"))
