"""An increasing map applied to both sides, or taken off them."""

from fractions import Fraction

from derive.algebra import expand
from derive.algebra.slopes import INCREASING
from derive.rules.inequalities.goals import Goal, Prover
from derive.rules.trees import divide, factors_of, power
from derive.rules.weights import is_nothing, negated, scaled, signed_terms, split_number
from derive.tree import nodes as t
from derive.tree.build import add, apply, multiply, rational_value
from derive.tree.nodes import ONE, TWO, ZERO, Expr
from derive.tree.traversal import unnamed


def sides(goal: Goal) -> tuple[Expr, Expr]:
    """As they are written, unless one is 0: then the negative terms and the positive ones."""
    if not (is_nothing(goal.small) or is_nothing(goal.large)):
        return unnamed(goal.small), unnamed(goal.large)
    return _by_sign(goal.gap)


def _by_sign(gap: Expr) -> tuple[Expr, Expr]:
    parts = signed_terms(gap)
    small, large = (
        add(*(scaled(side * factor, term) for factor, term in parts if side * factor > 0)) for side in (-1, 1)
    )
    return unnamed(small), unnamed(large)


def by_common_map(goal: Goal, prover: Prover) -> str | None:
    pairs = dict.fromkeys([sides(goal), _by_sign(goal.expanded)])
    return next(filter(None, (_without_map(*pair, goal, prover) for pair in pairs)), None)


def _without_map(small: Expr, large: Expr, goal: Goal, prover: Prover) -> str | None:
    (a, small), (b, large) = split_number(small), split_number(large)
    if a != b or not a:
        return None
    small, large = (unnamed(small), unnamed(large))[:: 1 if a > 0 else -1]
    match small, large:
        case t.Apply(name, (x,)), t.Apply(other, (y,)) if name == other and name in INCREASING:
            return "the function is increasing" if prover.below(x, y) else None
        case t.Power(t.E, x), t.Power(t.E, y):
            return "the exponential is increasing" if prover.below(x, y) else None
        case t.Power(x, p), t.Power(y, q) if p == q and goal.facts.positive(p) and goal.facts.nonnegative(x):
            return "a positive power is increasing" if prover.below(x, y) else None
        case t.Div(p, x), t.Div(q, y) if p == q and goal.facts.positive(p) and goal.facts.positive(y):
            return "the reciprocal is decreasing" if prover.below(y, x) else None
        case (t.Det(x), t.Det(y)) if x.shape == y.shape and goal.facts.semidefinite(x):
            return "the determinant is increasing in the Loewner order" if prover.below(x, y) else None
    return None


def by_squares(goal: Goal, prover: Prover) -> str | None:
    """a ≤ b follows from a² ≤ b² where b is not below 0."""
    if goal.path.count(by_squares) > 1:
        return None
    for small, large in dict.fromkeys([sides(goal), _by_sign(goal.expanded)]):
        if (_has_root(small) or _has_root(large)) and not is_nothing(small) and prover.signed(large, False):
            if prover.below(_squared(small), _squared(large)):
                return "square both sides"
    return None


def _has_root(side: Expr) -> bool:
    match unnamed(side):
        case t.Add(parts) | t.Mul(parts):
            return any(map(_has_root, parts))
        case t.Neg(inner):
            return _has_root(inner)
        case t.Div(above, below):
            return _has_root(above) or _has_root(below)
        case t.Power(_, exponent):
            return (rational_value(exponent) or Fraction(1)).denominator == 2
        case t.Apply("sqrt" | "abs", (inner,)):
            return bool(inner.free)
        case t.Norm(_, t.TWO):
            return True
    return False


def _squared(side: Expr) -> Expr:
    return side.arguments[0] if isinstance(side, t.Apply) and side.function == "sqrt" else t.Power(side, TWO)


def by_logarithms(goal: Goal, prover: Prover) -> str | None:
    """Products and powers become sums."""
    small, large = sides(goal)
    if (
        by_exponentials in goal.path
        or by_logarithms in goal.path
        or not (_is_multiplicative(small) or _is_multiplicative(large))
    ):
        return None
    if not (goal.facts.positive(small) and goal.facts.positive(large)):
        return None
    return "take logarithms" if prover.below(apply("log", small), apply("log", large)) else None


def _is_multiplicative(side: Expr) -> bool:
    match unnamed(side):
        case t.Mul(parts):
            return any(map(_is_multiplicative, parts))
        case t.Div(above, below):
            return _is_multiplicative(above) or _is_multiplicative(below)
        case t.Power(base, exponent):
            return rational_value(exponent) is None or _is_multiplicative(base)
        case t.Reduce("product") | t.Det() | t.Apply("exp" | "phi"):
            return True
    return False


def by_exponentials(goal: Goal, prover: Prover) -> str | None:
    """Where the logarithm of a sum stands alone."""
    if by_exponentials in goal.path or by_logarithms in goal.path:
        return None
    logs = [
        (factor, multiply(*factors[:-1]), last.arguments[0])
        for factor, term in signed_terms(goal.gap)
        if isinstance(last := (factors := factors_of(term))[-1], t.Apply) and last.function == "log"
    ]
    weight = next((own for _, own, argument in logs if isinstance(unnamed(argument), t.Add | t.Reduce)), None)
    if weight is None or not goal.facts.positive(weight):
        return None
    scale = 1 / min(abs(factor) for factor, own, _ in logs if own == weight)
    exponents = (scaled(scale, divide(side, weight)) for side in _by_sign(goal.gap))
    small, large = (expand(apply("exp", each), goal.facts) for each in exponents)
    return "exponentiate both sides" if prover.below(small, large) else None


def by_cancelling(goal: Goal, prover: Prover) -> str | None:
    """Clear the denominators and the common factors whose signs are known."""
    if goal.path[-1:] == (by_cancelling,) or len(goal.terms) < 2:
        return None
    tables = [{base: own for base, own in term.factors if base.free.isdisjoint(term.indices)} for term in goal.terms]
    multiplier = []
    for base in dict.fromkeys(base for table in tables for base in table):
        lowest = min(table.get(base, Fraction(0)) for table in tables)
        if lowest and goal.facts.positive(base):
            multiplier.append(power(base, -lowest))
        elif lowest < 0 and lowest.denominator == 1 and (lowest % 2 == 0 or goal.facts.negative(base)):
            multiplier.append(power(negated(base), -lowest))
    if (factor := multiply(*multiplier)) == ONE:
        return None
    product = expand(multiply(factor, goal.gap), goal.facts)
    # Without a factor of every term the gap is simpler, but without its denominators it may be harder.
    common = any(all(base in table for table in tables) and goal.facts.positive(base) for base in tables[0])
    shown = prover.restated(ZERO, product, goal.ctx) if common else prover.signed(product)
    return "multiply by a positive factor" if shown else None
