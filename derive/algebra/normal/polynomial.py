"""Atoms, and polynomials in them with rational coefficients and exponents."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from enum import Enum, auto
from fractions import Fraction
from math import gcd, lcm
from typing import Any

Rational = int | Fraction


class Stuck(Exception):
    """The rules cannot go on: the budget is spent, or the expression is undefined or beyond them."""


class Kind(Enum):
    """What an atom is, with its `args`."""

    SYMBOL = auto()  # (symbol,)
    INDEX = auto()  # (name, size): an integer in 1…size
    PI = auto()  # ()
    PRIME = auto()  # (number,): under a root or a logarithm
    GROUP = auto()  # (polynomial,): irreducible, with an exponent below 1 or too high to expand
    ABS = auto()  # (atom,)
    LOG = auto()  # (atom,): of the absolute value, so that it splits over any product
    EXP = auto()  # (factors,)
    POWER = auto()  # (base, factors): a base of unknown sign, to the power of a monomial
    APPLY = auto()  # (function, *arguments)
    CALL = auto()  # (function, member, arguments, entry, partials)
    FORM = auto()  # (word,): from a row to a column
    TRACE = auto()  # (word,)
    DET = auto()  # (matrix, size)
    EIGENVALUE = auto()  # (matrix, size, position)
    SUM = auto()  # (indices, term): a scalar, or the matrix part of a term
    FOLD = auto()  # (operation, index, body): a product, maximum or minimum
    OPAQUE = auto()  # (tree, symbols, their values, transposed): a scalar or a letter
    WORD = auto()  # (letters,): the matrix part of a term
    ARRAY = auto()  # (symbol atom, member, transposed)
    BASIS = auto()  # (indices, sizes, transposed): with several indices, a Kronecker product of basis vectors
    EMBED = auto()  # (sizes, position, transposed): the columns of the identity that belong to one block
    INVERSE = auto()  # (matrix, size)
    ITERATE = auto()  # (matrix, size, exponent): a symbolic power, or a root of a semidefinite matrix

    __hash__ = object.__hash__


class Atom(int):
    """Made once in its ring, and numbered there, so that comparing and sorting atoms is comparing integers."""

    kind: Kind
    args: tuple[Any, ...]
    leaves: frozenset[Atom] = frozenset()
    """The symbols and the free indices inside."""
    depth: int = 0
    """How deeply binders nest inside."""
    rows: Poly
    columns: Poly
    """Of a letter."""
    alone: Poly | None = None
    """The polynomial that is just this atom, which keeps its hash and its leaves."""


Factors = tuple[tuple[Atom, Rational], ...]
Word = tuple[Atom, ...]
Term = tuple[Factors, Atom]
"""Sorted scalar factors, and a matrix part: a `WORD` or a `SUM`."""

UNIT = Atom(0)
"""The empty word. It stands for 1 and for every identity matrix, so a polynomial needs no shape."""
UNIT.kind, UNIT.args = Kind.WORD, ((),)


class Poly(dict[Term, Rational]):
    """Never changed once it is built."""

    _hash: int | None = None
    _leaves: frozenset[Atom] | None = None
    _atoms: tuple[Atom, ...] | None = None

    def __hash__(self) -> int:  # type: ignore[override]
        if self._hash is None:
            self._hash = hash(frozenset(self))
        return self._hash

    @property
    def leaves(self) -> frozenset[Atom]:
        if self._leaves is None:
            self._leaves = leaves_of(self.atoms)
        return self._leaves

    @property
    def atoms(self) -> tuple[Atom, ...]:
        """The factors and matrix parts of all terms."""
        if self._atoms is None:
            found: dict[Atom, None] = {}
            for factors, _ in self:
                for atom, _ in factors:
                    found[atom] = None
            for _, part in self:
                if part:
                    found[part] = None
            self._atoms = tuple(found)
        return self._atoms

    @property
    def order(self) -> tuple[Any, ...]:
        return tuple(sorted(self.items()))

    @property
    def value(self) -> Rational | None:
        """The number, if it is one."""
        return 0 if not self else self.get(CONSTANT) if len(self) == 1 else None

    @property
    def offset(self) -> Rational:
        return self.get(CONSTANT, 0)

    @property
    def atom(self) -> Atom | None:
        """The scalar atom, if it is just that."""
        if len(self) == 1:
            (((factors, part), coefficient),) = self.items()
            if coefficient == 1 and not part and len(factors) == 1 and factors[0][1] == 1:
                return factors[0][0]
        return None

    def __add__(self, other: Poly) -> Poly:
        return total((self, other))

    def __sub__(self, other: Poly) -> Poly:
        if not other:
            return self
        result = Poly(self)
        for term, coefficient in other.items():
            accumulate(result, term, -coefficient)
        return result

    def __neg__(self) -> Poly:
        return Poly({term: -coefficient for term, coefficient in self.items()})

    def scaled(self, factor: Rational) -> Poly:
        if factor == 1:
            return self
        return Poly({term: lean(value * factor) for term, value in self.items()}) if factor else ZERO

    def shifted(self, amount: Rational) -> Poly:
        return self + constant(amount)


INDICATORS = ("zero", "above", "from")
"""The functions that stand for x = 0, x > 0 and x ≥ 0."""
CONSTANT: Term = ((), UNIT)
ZERO, ONE = Poly(), Poly({CONSTANT: 1})


def lean(value: Rational) -> Rational:
    """Integers are many times faster than fractions."""
    return value.numerator if value.denominator == 1 else value


def ratio(above: Rational, below: Rational) -> Rational:
    if type(above) is int and type(below) is int:
        return Fraction(above, below) if above % below else above // below
    return lean(Fraction(above, below))


def magnitude(value: Rational) -> Rational:
    return -value if value < 0 else value


def constant(value: Rational) -> Poly:
    value = lean(value)
    return ONE if value == 1 else Poly({CONSTANT: value}) if value else ZERO


def single(atom: Atom, exponent: Rational = 1) -> Poly:
    if exponent != 1:
        return Poly({(((atom, exponent),), UNIT): 1})
    if atom.alone is None:
        atom.alone = Poly({(((atom, 1),), UNIT): 1})
    return atom.alone


def monomial(factors: Factors, part: Atom = UNIT, coefficient: Rational = 1) -> Poly:
    return Poly({(factors, part): coefficient}) if factors or part or coefficient != 1 else ONE


def accumulate(result: dict[Term, Rational], term: Term, coefficient: Rational) -> None:
    if term in result:
        coefficient += result[term]
        if not coefficient:
            del result[term]
            return
    result[term] = coefficient if type(coefficient) is int else lean(coefficient)


def total(polys: Iterable[Poly]) -> Poly:
    addends = [poly for poly in polys if poly]
    if len(addends) < 2:
        return addends[0] if addends else ZERO
    result = Poly(addends[0])
    for poly in addends[1:]:
        for term, coefficient in poly.items():
            accumulate(result, term, coefficient)
    return result


def merged(left: Factors, right: Factors) -> Factors:
    """The product, with exponents added and nothing else done."""
    if not left or not right:
        return left or right
    if left[-1][0] < right[0][0]:
        return left + right
    exponents = dict(left)
    for atom, exponent in right:
        if atom not in exponents:
            exponents[atom] = exponent
        elif both := exponents[atom] + exponent:
            exponents[atom] = lean(both)
        else:
            del exponents[atom]
    return tuple(sorted(exponents.items()))


def raised(factors: Factors, exponent: Rational) -> Factors:
    return tuple([(atom, lean(own * exponent)) for atom, own in factors])


def without(factors: Factors, atom: Atom) -> Factors:
    return tuple([pair for pair in factors if pair[0] != atom])


def divides(small: Factors, large: Factors) -> bool:
    exponents = dict(large)
    return all(0 < own <= exponents.get(atom, 0) or exponents.get(atom, 0) <= own < 0 for atom, own in small)


def lowest_powers(monomials: Iterable[Factors]) -> Factors:
    """Each atom's lowest exponent, where an absent atom has exponent 0."""
    tables = [dict(factors) for factors in monomials]
    atoms = sorted({atom for table in tables for atom in table})
    return tuple((atom, low) for atom in atoms if (low := min([table.get(atom, 0) for table in tables])))


def common_number(numbers: Iterable[Rational]) -> Rational:
    """The positive number that leaves coprime integers."""
    values = list(numbers)
    return ratio(gcd(*[each.numerator for each in values]), lcm(*[each.denominator for each in values]))


def primitive(poly: Poly) -> Poly:
    return poly.scaled(ratio(1, common_number(poly.values()))) if poly else poly


def by_part(poly: Poly) -> dict[Atom, Poly]:
    """The scalar coefficient of each matrix part."""
    found: dict[Atom, Poly] = {}
    for (factors, part), coefficient in poly.items():
        found.setdefault(part, Poly())[factors, UNIT] = coefficient
    return found


def by_power(poly: Poly, atom: Atom) -> dict[Rational, Poly]:
    """The coefficient of each power of an atom."""
    found: dict[Rational, Poly] = {}
    for (factors, part), coefficient in poly.items():
        found.setdefault(dict(factors).get(atom, 0), Poly())[without(factors, atom), part] = coefficient
    return found


def leaves_of(atoms: Sequence[Atom]) -> frozenset[Atom]:
    return atoms[0].leaves if len(atoms) == 1 else frozenset().union(*[atom.leaves for atom in atoms])


def term_leaves(term: Term) -> frozenset[Atom]:
    return term[1].leaves.union(*[atom.leaves for atom, _ in term[0]])


def letters_of(part: Atom) -> Word:
    """The word of a matrix part, under its sum if it has one."""
    return part.args[1][1].args[0] if part.kind is Kind.SUM else part.args[0]


def is_function(atom: Atom, *names: str) -> bool:
    return atom.kind is Kind.APPLY and atom.args[0] in names


def inner_atoms(args: tuple[Any, ...]) -> list[Atom]:
    """The atoms directly inside an atom's arguments."""
    found: list[Atom] = []
    for each in args:
        kind = type(each)
        if kind is Atom:
            found.append(each)
        elif kind is Poly:
            found += each.atoms
        elif kind is tuple:
            found += inner_atoms(each)
    return found


def all_atoms(poly: Poly) -> list[Atom]:
    """At any depth, outermost first."""
    found = list(poly.atoms)
    seen = set(found)
    for atom in found:
        for inner in inner_atoms(atom.args):
            if inner not in seen:
                seen.add(inner)
                found.append(inner)
    return found
