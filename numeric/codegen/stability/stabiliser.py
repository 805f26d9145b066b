"""Cuts a term into scalar expressions, and replaces each one that measures as inaccurate."""

from collections.abc import Iterator
from functools import lru_cache

from numeric.codegen.definition import DIFFERENTIABLE
from numeric.codegen.stability.expansions import replaced
from numeric.codegen.stability.logspace import (
    EXPONENTIAL,
    scaled,
    with_complements,
)
from numeric.codegen.stability.rational import cancelled
from numeric.codegen.stability.search import Budget, Search
from numeric.codegen.stability.trial import Trial
from numeric.codegen.stability.variables import separated
from numeric.codegen.terms.bounds import ANYWHERE, Bounds
from numeric.codegen.terms.core import (
    HALF,
    ONE,
    ZERO,
    Input,
    Term,
    call,
    hold,
    inputs_of,
    multiply,
    number,
    rebuild,
    rewrite,
    substitute,
    walk,
    where,
)
from numeric.codegen.terms.operations import ARITHMETIC, CONDITIONS, ELEMENTWISE

_LARGEST_EXPRESSION = 400
_ROUNDED_ARGUMENT = 5e-13
"""What three roundings of u cost exp(−u² / 2) before it underflows. No form of a function of u could mend that."""
_BINARY = Bounds(0, 1, integer=True)
_BRANCHES = frozenset(("where", "max", "min", "abs", "sign", "floor", "ceil", *CONDITIONS))


class Stabiliser:
    def __init__(self, target: str) -> None:
        self._target = target
        self._done: dict[Term, Term] = {}

    def stable(self, term: Term) -> Term:
        """Every largest scalar expression in the term is searched on its own, with the rest as its variables."""
        if term not in self._done:
            self._done[term] = self._stable(term)
        return self._done[term]

    def _stable(self, term: Term) -> Term:
        if term.op not in ELEMENTWISE or term.op in CONDITIONS or term.op in ("where", "hold"):
            return rebuild(term, map(self.stable, term.args))
        if term.op == "mul":  # factors over different axes cannot cancel one another, and must not be made to meet
            groups: dict[frozenset[object], Term] = {}
            for base, power in term.factors:
                key = frozenset(base.axes if _is_scalar(base) else [base])
                if any(each.op in EXPONENTIAL and not each.is_constant for each in walk(base, into=_is_scalar)):
                    key = frozenset(EXPONENTIAL)  # these can, in their overflow
                groups[key] = groups.get(key, ONE) * base**power
            if len(groups) > 1 or term.coefficient != 1:
                return multiply(number(term.coefficient), *map(self.stable, groups.values()))
        leaves = [each for each in walk(term, into=_is_scalar) if not _is_scalar(each)]
        variables = [Term("input", data=Input(f"v{place}", leaf.bounds)) for place, leaf in enumerate(leaves)]
        abstract = rewrite(substitute(term, dict(zip(leaves, variables, strict=True))), _with_short_arguments)
        best = _best_form(abstract, self._target)
        return substitute(best, dict(zip(variables, map(self.stable, leaves), strict=True)))


@lru_cache(maxsize=500)
def _best_form(term: Term, target: str) -> Term:
    return _Improver(target).best(term)


class _Improver:
    """Works on one scalar expression and its parts, within one budget."""

    def __init__(self, target: str) -> None:
        self._target, self._budget = target, Budget()
        self._found: dict[Term, Term] = {}

    def best(self, term: Term) -> Term:
        if term not in self._found:
            self._found[term] = term  # for an attempt that leads back here
            if term.op not in CONDITIONS and _is_risky(term):
                self._found[term] = self._search(term)
        return self._found[term]

    def _search(self, term: Term) -> Term:
        """Where the whole is too large to search, or no form of it is accurate, its parts are searched instead."""
        if _written_length(term) > _LARGEST_EXPRESSION:
            return rebuild(term, map(self.best, term.args))
        trial = Trial(term, inputs_of(term), self._target in DIFFERENTIABLE)
        if not trial.failures(term).any():
            return term
        if flag := next((each for each in inputs_of(term) if each.bounds == _BINARY), None):
            return self._by_flag(term, flag)
        if (form := self._in_one_variable(term)) and not trial.failures(form, _ROUNDED_ARGUMENT).any():
            return form
        failures = {}
        for form in self._attempts(term, trial):
            failures[form] = trial.failures(form).sum()
            if not failures[form]:
                break
        return min(failures, key=failures.__getitem__)

    def _in_one_variable(self, term: Term) -> Term | None:
        """A search in one variable is several times quicker, and the forms that it finds share their work."""
        if (parts := separated(term)) is None:
            return None
        return substitute(parts.scale * hold(self.best(parts.function)), {parts.variable: parts.argument})

    def _attempts(self, term: Term, trial: Trial) -> Iterator[Term]:
        mantissa, exponent = scaled(term)
        if "gammaln" in exponent.ops and "gamma" not in mantissa.ops:
            # A probability underflows at most of the points tried, where its logarithm would show its errors.
            logarithm = replaced(exponent, {"gammaln": lambda x: call("log", call("gamma", x))})
            yield mantissa * call("exp", self._parts(logarithm))
        yield Search(term, trial, self._target, self._budget).run()
        self._budget.top_up()
        yield rebuild(term, map(self.best, term.args))
        if term.op == "log":
            whole, excess = (hold(self.best(each)) for each in (term.args[0], term.args[0] - 1))
            yield where(call("<", call("abs", excess), number(HALF)), call("log1p", excess), call("log", whole))

    def _parts(self, term: Term) -> Term:
        if term.op == "where":
            return rebuild(term, [term.args[0], *(self._parts(side) for side in term.args[1:])])
        return self.best(term)

    def _by_flag(self, term: Term, flag: Term) -> Term:
        """A variable that is 0 or 1 selects one of two simpler terms, and often these mirror each other."""
        off, on = (rewrite(substitute(term, {flag: value}), with_complements) for value in (ZERO, ONE))
        side = hold(2 * flag - 1)
        for leaf in (each for each in inputs_of(on) if each.bounds == ANYWHERE):
            mirrored = substitute(on, {leaf: -leaf})
            for sign, factor in (1, ONE), (-1, side):
                if cancelled(off - sign * mirrored) == ZERO:
                    return factor * substitute(self.best(on), {leaf: hold(side * leaf)})
        return where(call("==", flag, ONE), self.best(on), self.best(off))


def _written_length(term: Term) -> int:
    lengths: dict[Term, int] = {}
    for each in walk(term):
        lengths[each] = 1 if each.is_constant else 1 + sum(lengths[arg] for arg in each.args)
    return lengths[term]


def _with_short_arguments(term: Term) -> Term:
    """Φ(c / σ − μ / σ) as Φ((c − μ) / σ)."""
    if term.op in ARITHMETIC:
        return term
    plain = (min(x, cancelled(x), key=_written_length) if x.ops <= ARITHMETIC else x for x in term.args)
    return rebuild(term, plain)


def _is_scalar(term: Term) -> bool:
    return term.op in ELEMENTWISE


def _is_risky(term: Term) -> bool:
    """A polynomial is left as it is written, and so is one call on polynomials."""
    parts = [each for each in walk(term) if not each.is_constant]
    calls = [each for each in parts if each.op not in ARITHMETIC | _BRANCHES]
    roots = [each for each in parts if any(power < 0 or power.denominator > 1 for _, power in each.factors)]
    if calls in ([], [term]) and term.op != "log":
        return any(root in walk(*each.args) for each in parts if each.op == "add" for root in roots)
    return bool(parts)
