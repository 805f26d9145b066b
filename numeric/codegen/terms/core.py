"""Terms: scalar expressions over named axes, the form in which formulas are rewritten and planned.

An array is its general entry, so A x is Σ_b A[a, b] x[b] with the free axis a. The constructors keep terms canonical
(sums and products sorted and merged, bound axes numbered from 0), so that equal work is found by equality.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from fractions import Fraction
from functools import cached_property, lru_cache
from hashlib import blake2b
from itertools import count
from math import floor
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from numeric.codegen.terms.bounds import Bounds

Factors = tuple[tuple["Term", Fraction], ...]

_recalled = lru_cache(maxsize=20_000)
"""A search builds the same small terms over and over."""


class Axis(NamedTuple):
    size: Term
    number: int


class Input(NamedTuple):
    """An argument or a size, with what the hypotheses say of it."""

    name: str
    bounds: Bounds
    symmetric: bool = False
    definiteness: int = 0
    """2 for positive definite, 1 for semidefinite."""


def _digest(*parts: Any) -> int:
    return int.from_bytes(blake2b(repr(parts).encode(), digest_size=12).digest())


class Term:
    """`op` applied to `args`, in which the axes `bound` are bound. `indices` pick an entry of an array result."""

    def __init__(
        self,
        op: str,
        args: tuple[Term, ...] = (),
        data: Any = None,
        bound: tuple[Axis, ...] = (),
        indices: tuple[Axis, ...] = (),
    ) -> None:
        self.op, self.args, self.data, self.bound, self.indices = op, args, data, bound, indices
        inherited = [axis for arg in args for axis in arg.axes if axis not in bound]
        self.axes: tuple[Axis, ...] = tuple(dict.fromkeys([*inherited, *indices]))
        self.depth: int = max((arg.depth + 1 + bool(bound) for arg in args), default=0 if op == "number" else 1)
        head = op, data.name if isinstance(data, Input) else data
        self.skeleton: int = _digest(head, [arg.skeleton for arg in args])
        named = [(axis.size.key, axis.number) for axis in (*bound, *indices)]
        self.key: int = _digest(op, data, [arg.key for arg in args], named)

    def __hash__(self) -> int:
        return self.key

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Term) and self.key == other.key

    def __repr__(self) -> str:
        shown = [self.data.name if isinstance(self.data, Input) else str(self.data)] if self.data is not None else []
        axes = "".join(f"[{axis.size!r}.{axis.number}]" for axis in (*self.bound, *self.indices))
        return shown[0] + axes if shown and not self.args else f"{self.op}{axes}{(*shown, *self.args)}"

    @cached_property
    def bounds(self) -> Bounds:
        from numeric.codegen.terms.bounds import bounds_of

        return bounds_of(self)

    @cached_property
    def ops(self) -> frozenset[str]:
        """Every operation that occurs inside."""
        return frozenset([self.op]).union(*(arg.ops for arg in self.args))

    @property
    def is_constant(self) -> bool:
        return self.ops.isdisjoint(("input", "stored", "position", "delta"))

    @cached_property
    def coefficient(self) -> Fraction:
        return self.data if self.op == "number" else self.data[0] if self.op == "mul" else Fraction(1)

    @cached_property
    def factors(self) -> Factors:
        """Bases and exponents, without the coefficient."""
        if self.op == "mul":
            return tuple(zip(self.args, self.data[1], strict=True))
        return () if self.op == "number" else ((self, Fraction(1)),)

    @cached_property
    def unit(self) -> Term:
        """Without the coefficient."""
        return self if self.coefficient == 1 else _monomial(Fraction(1), self.factors)

    @property
    def addends(self) -> tuple[Term, ...]:
        return self.args if self.op == "add" else (self,)

    def __add__(self, other: Term | int | Fraction) -> Term:
        return add(self, as_term(other))

    def __sub__(self, other: Term | int | Fraction) -> Term:
        return add(self, -as_term(other))

    def __rsub__(self, other: int | Fraction) -> Term:
        return add(number(other), -self)

    def __neg__(self) -> Term:
        return scale(self, Fraction(-1))

    def __mul__(self, other: Term | int | Fraction) -> Term:
        return multiply(self, as_term(other))

    def __truediv__(self, other: Term | int | Fraction) -> Term:
        return self * as_term(other) ** -1

    def __rtruediv__(self, other: int | Fraction) -> Term:
        return self**-1 * other

    def __pow__(self, exponent: int | Fraction) -> Term:
        return _raised(self, exponent)

    __radd__, __rmul__ = __add__, __mul__


@_recalled
def number(value: int | Fraction) -> Term:
    return Term("number", data=Fraction(value))


def as_term(value: Term | int | Fraction) -> Term:
    return value if isinstance(value, Term) else number(value)


HALF = Fraction(1, 2)
ZERO, ONE = number(0), number(1)
PI, INFINITY, UNDEFINED, TRUE, FALSE = (Term(op) for op in ("pi", "inf", "nan", "true", "false"))


def _order(term: Term) -> tuple[int, int, int]:
    """Shallow terms first: the exact differences of a sum are then taken before its small corrections arrive."""
    return term.depth, term.skeleton, term.key


def _monomial(coefficient: Fraction, factors: Factors) -> Term:
    if not factors or not coefficient:
        return number(coefficient)
    if len(factors) == 1 and factors[0][1] == 1:
        base = factors[0][0]
        if coefficient == 1:
            return base
        if base.op == "add":
            return add(*(scale(each, coefficient) for each in base.args))
    bases, exponents = zip(*factors, strict=True)
    return Term("mul", bases, (coefficient, exponents))


@_recalled
def scale(term: Term, by: Fraction) -> Term:
    return _monomial(term.coefficient * by, term.factors)


@_recalled
def add(*terms: Term) -> Term:
    alike: dict[Term, list[Term]] = {}
    for term in terms:
        for addend in term.addends:
            alike.setdefault(addend.unit, []).append(addend)
    merged = (
        scale(unit, sum(each.coefficient for each in alike[unit])) if alike[unit][1:] else alike[unit][0]
        for unit in sorted(alike, key=_order)
    )
    addends = tuple(each for each in merged if each.coefficient)
    return Term("add", addends) if len(addends) > 1 else addends[0] if addends else ZERO


@_recalled
def multiply(*terms: Term) -> Term:
    return product((term, Fraction(1)) for term in terms)


@_recalled
def _raised(base: Term, exponent: int | Fraction) -> Term:
    return product([(base, Fraction(exponent))])


def product(powers: Iterable[tuple[Term, Fraction]]) -> Term:
    """Equal bases are merged, and so are all exponentials."""
    coefficient, exponents, logarithms = Fraction(1), dict[Term, Fraction](), []
    pending = [pair for pair in powers if pair[1]]
    while pending:
        base, exponent = pending.pop()
        whole = exponent.denominator == 1
        if base.op == "number":
            if (base.data == 0 and exponent < 0) or (base.data < 0 and not whole):
                return UNDEFINED
            if whole or base.data == 0:
                coefficient *= base.data ** int(exponent) if whole else 0
                continue
            for prime, times in prime_factors(base.data):
                exponents[number(prime)] = exponents.get(number(prime), 0) + times * exponent
        elif base.op == "mul" and (parts := _parts_of_power(base, exponent)) is not None:
            pending += parts
        elif base.op == "exp":
            logarithms.append(scale(base.args[0], exponent))
        elif base.op == "add" and whole and (content := _content(base)) != 1:
            pending += [(number(content), exponent), (scale(base, 1 / content), exponent)]
        elif base.op == "abs" and whole and exponent % 2 == 0:
            pending.append((base.args[0], exponent))
        else:
            exponents[base] = Fraction(1) if base.op == "delta" else exponents.get(base, 0) + exponent
    for base in [base for base in exponents if base.op == "number"]:
        coefficient *= base.data ** floor(exponents[base])
        exponents[base] %= 1
    if logarithms and (merged := add(*logarithms)) != ZERO:
        exponents[Term("exp", (merged,))] = Fraction(1)
    return _monomial(
        coefficient, tuple(sorted(((b, e) for b, e in exponents.items() if e), key=lambda f: _order(f[0])))
    )


def _content(total: Term) -> Fraction:
    """What to take out of a sum so that x − y, y − x and 2x − 2y are one factor."""
    first, *others = (addend.coefficient for addend in total.args)
    return first if all(abs(each) == abs(first) for each in others) else first / abs(first)


def _parts_of_power(base: Term, exponent: Fraction) -> list[tuple[Term, Fraction]] | None:
    """(x y)^p as powers of x and y, where that is valid."""
    factors = [(number(base.coefficient), Fraction(1)), *base.factors]
    if exponent.denominator == 1:
        return [(factor, power * exponent) for factor, power in factors]
    free = [(factor, power) for factor, power in factors if factor.bounds.nonnegative or power % 2 == 0]
    signed = [pair for pair in factors if pair not in free]
    if not any(factor != ONE for factor, _ in free):
        return None
    return [(call("abs", factor), power * exponent) for factor, power in free] + [(product(signed), exponent)]


def prime_factors(value: Fraction) -> Iterator[tuple[int, int]]:
    """Small primes with their multiplicities; what they leave counts as one more."""
    for rest, sign in (value.numerator, 1), (value.denominator, -1):
        for prime in (2, 3, 5, 7, 11, 13):
            while rest % prime == 0:
                rest //= prime
                yield prime, sign
        if rest > 1:
            yield rest, sign


def call(op: str, *args: Term, data: Any = None) -> Term:
    """One of `operations.OPERATIONS`."""
    from numeric.codegen.terms.identities import simplified

    return simplified(op, args) or Term(op, args, data)


def where(condition: Term, then: Term | int | Fraction, otherwise: Term | int | Fraction) -> Term:
    return call("where", condition, as_term(then), as_term(otherwise))


def hold(term: Term) -> Term:
    """The term in brackets that no sum or product opens."""
    return Term("hold", (term,)) if term.args and term.op != "hold" else term


def opaque(term: Term) -> Term:
    """As `hold`, and to the search for stable forms around it, the term is one variable."""
    return Term("opaque", (term,)) if term.args and term.op != "opaque" and not term.is_constant else term


def entry(source: Input, *indices: Axis) -> Term:
    if source.symmetric:
        indices = (*indices[:-2], *sorted(indices[-2:], key=lambda axis: axis.number))
    return Term("input", data=source, indices=indices)


def delta(left: Axis, right: Axis) -> Term:
    return ONE if left == right else Term("delta", indices=tuple(sorted((left, right), key=lambda axis: axis.number)))


def position(axis: Axis) -> Term:
    """Counted from 1."""
    return Term("position", indices=(axis,))


def fresh_axis(size: Term, taken: Iterable[Axis]) -> Axis:
    used = set(taken)
    return next(axis for each in count() if (axis := Axis(size, each)) not in used)


def bind(
    op: str, args: tuple[Term, ...], bound: tuple[Axis, ...], indices: tuple[Axis, ...] = (), data: Any = None
) -> Term:
    return _bind(op, args, bound, indices, data, {})


def _bind(
    op: str,
    args: tuple[Term, ...],
    bound: tuple[Axis, ...],
    indices: tuple[Axis, ...],
    data: Any,
    outside: dict[Axis, Axis],
) -> Term:
    taken = [outside.get(axis, axis) for arg in args for axis in arg.axes if axis not in bound]
    inside = dict(outside)
    for axis in bound:
        inside[axis] = fresh_axis(axis.size, taken)
        taken.append(inside[axis])
    return Term(
        op,
        tuple(rename(arg, inside) for arg in args),
        data,
        tuple(inside[axis] for axis in bound),
        tuple(outside.get(axis, axis) for axis in indices),
    )


def rename(term: Term, axes: Mapping[Axis, Axis]) -> Term:
    changes = tuple((axis, axes[axis]) for axis in term.axes if axes.get(axis, axis) != axis)
    return _rename(term, changes) if changes else term


@_recalled
def _rename(term: Term, changes: tuple[tuple[Axis, Axis], ...]) -> Term:
    axes = dict(changes)
    if term.bound:
        return _bind(term.op, term.args, term.bound, term.indices, term.data, axes)
    if not term.indices:
        return rebuild(term, [rename(arg, axes) for arg in term.args])
    indices = tuple(axes.get(axis, axis) for axis in term.indices)
    if term.op == "input":
        return entry(term.data, *indices)
    return delta(*indices) if term.op == "delta" else Term(term.op, data=term.data, indices=indices)


def standard_axes(term: Term) -> dict[Axis, Axis]:
    """The renaming under which terms that differ only in the names of their axes are equal."""
    names: dict[Axis, Axis] = {}
    for axis in term.axes:
        names[axis] = axis if axis.number < 0 else fresh_axis(axis.size, names.values())
    return names


def standard(term: Term) -> Term:
    return rename(term, standard_axes(term))


def rebuild(term: Term, args: Iterable[Term]) -> Term:
    """The same operation on other arguments."""
    args = tuple(args)
    if args == term.args:
        return term
    if term.bound:
        return bind(term.op, args, term.bound, term.indices, term.data)
    if term.op == "add":
        return add(*args)
    if term.op == "mul":
        return product([(number(term.coefficient), Fraction(1)), *zip(args, term.data[1], strict=True)])
    return hold(args[0]) if term.op == "hold" else call(term.op, *args, data=term.data)


def rewrite(term: Term, rule: Callable[[Term], Term], stop: Mapping[Term, Term] | None = None) -> Term:
    """Apply `rule` from the leaves up. A key of `stop` becomes its value, and is not looked into."""
    done = dict(stop or {})

    def visit(current: Term) -> Term:
        if current not in done:
            done[current] = rule(rebuild(current, map(visit, current.args)))
        return done[current]

    return visit(term)


def substitute(term: Term, values: Mapping[Term, Term]) -> Term:
    return rewrite(term, lambda each: each, values)


def walk(*terms: Term, into: Callable[[Term], bool] = lambda _: True) -> list[Term]:
    """Each distinct term once, arguments first."""
    seen: dict[Term, None] = {}

    def visit(term: Term) -> None:
        if term not in seen:
            for arg in term.args if into(term) else ():
                visit(arg)
            seen[term] = None

    for term in terms:
        visit(term)
    return list(seen)


def inputs_of(*terms: Term) -> list[Term]:
    return [each for each in walk(*terms) if each.op == "input"]
