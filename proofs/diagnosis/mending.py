"""The smallest change that makes a wrong claim true: an edit, the derived right side, or one more hypothesis."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import combinations, islice

from derive.printer import latex
from derive.printer.rules import RELATION_SIGNS
from derive.prover import answer
from derive.tree import nodes as t
from derive.tree.nodes import ZERO, Expr
from derive.tree.problem import Claim, Hypotheses, Problem, Question
from derive.tree.traversal import contains, unnamed
from numeric.oracle import Inconclusive, evaluate, examine
from numeric.oracle.floats import Floats
from proofs.diagnosis.edits import Edit, edits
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
    def confirmed(right: Expr) -> str:
        text = latex(right, hypotheses) + r" + \text{const}" * (claim.kind == "constant")
        return text if mends(case, with_right_side(case, claim, text), step) else ""

    # A closed form is the quicker target, and the only one for a distribution or several estimates.
    is_hard = contains(claim.left, *_SLOW)
    derived = derived_side(claim.left, hypotheses) if is_hard else None
    has_value = not isinstance(claim.left, t.Law) and not isinstance(claim.right, t.Group)
    for edit in _likely_edits(claim, derived or claim.left, hypotheses) if derived or has_value else ():
        if fix := confirmed(edit.site.put(edit.replacement)):
            span = edit.site.expr.span
            place = Place(case.claim, *span) if span else result.place
            return replace(result, fix=fix, advice=edit.sentence, hint=f"look for {edit.kind} here", place=place)
    derived = derived if is_hard else derived_side(claim.left, hypotheses)
    if derived is not None and (fix := confirmed(derived)):
        advice = "no small edit mends it; the fix is derived from the left side"
        return replace(result, fix=fix, advice=advice, hint="more than one small slip: work it out again")
    return result


def _likely_edits(claim: Claim, target: Expr, hypotheses: Hypotheses) -> Iterator[Edit]:
    used = claim.left.free | claim.right.free
    symbols: list[Expr] = [each for each in hypotheses.symbols if each in used]
    symbols += [
        each
        for each in hypotheses.definitions
        if not each.arguments
        and not each.indices
        and each.free <= used
        and not isinstance(unnamed(each), t.Distribution)
    ]
    candidates = islice(edits(claim.right, symbols), _MOST_SLOW_EDITS if contains(claim.right, *_SLOW) else _MOST_EDITS)
    with Floats() as floats:
        matches = screen(claim, target, hypotheses, floats)
        yield from islice((edit for edit in candidates if matches(edit.site.put(edit.replacement))), _MOST_VERIFIED)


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
    return all(examine(claim, hypotheses, seconds=1, effort=effort).status == "holds" for effort in ("quick", "full"))  # type: ignore[arg-type]
