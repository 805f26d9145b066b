"""Putting the user's own definitions, and the differences in their formula (xᵢ − μ), back into a normal form."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from fractions import Fraction

from derive.algebra.normal import definiteness, denominators, powers, relations, signs, substitution, words
from derive.algebra.normal.polynomial import (
    UNIT,
    Atom,
    Kind,
    Poly,
    Stuck,
    all_atoms,
    inner_atoms,
    letters_of,
    monomial,
    single,
    without,
)
from derive.algebra.normal.ring import Fact, Ring, remembered
from derive.algebra.reading import Reader
from derive.tree import nodes as t
from derive.tree.nodes import Expr, Symbol
from derive.tree.traversal import children, contains, walk

Step = Callable[[Poly], Poly]
_MOST_PATTERNS, _LONGEST_DIFFERENCE = 12, 4


def abbreviated(read: Reader, poly: Poly, source: Expr, definitions: Iterable[t.Named], differences: bool) -> Poly:
    """An equal form in which names are opaque atoms, wherever that is shorter."""
    ring, steps = read.ring, []
    for expr in list(_patterns(source, tuple(definitions), differences))[: 3 * _MOST_PATTERNS]:
        with suppress(Stuck):
            steps += _steps(read, expr, poly)
    # A longer definition goes first, since it may be made of the shorter ones.
    for _, step in sorted(steps, key=lambda pair: -pair[0])[:_MOST_PATTERNS]:
        with suppress(Stuck):
            poly = min(
                poly, substitution.everywhere(ring, poly, _where_shorter(ring, step)), key=lambda p: length(ring, p)
            )
    return poly


@remembered
def length(ring: Ring, poly: Poly) -> int:
    return sum(2 + _length(ring, part) + sum(_length(ring, atom) for atom, _ in factors) for factors, part in poly)


@remembered
def _length(ring: Ring, atom: Atom) -> int:
    if atom.kind is Kind.OPAQUE:
        return 2 if isinstance(atom.args[0], t.Named) else 3
    if atom.kind in (Kind.SYMBOL, Kind.INDEX, Kind.ARRAY, Kind.BASIS):
        return 1 if atom.kind is Kind.BASIS else 2
    polys = [each for each in atom.args if isinstance(each, Poly)]
    if polys:
        return 2 + length(ring, polys[0]) + sum(length(ring, each) for each in polys[1:] if atom.kind is Kind.APPLY)
    return 2 * (atom.kind not in (Kind.WORD, Kind.FORM)) + sum(_length(ring, each) for each in inner_atoms(atom.args))


def _where_shorter(ring: Ring, step: Step) -> Step:
    def guarded(poly: Poly) -> Poly:
        changed = step(poly)
        if changed is poly or length(ring, changed) >= length(ring, poly):
            return poly
        _pass_sign_on(ring, poly, changed)
        return changed

    return guarded


def _pass_sign_on(ring: Ring, old: Poly, new: Poly) -> None:
    """So that no |…| appears under a logarithm or a root."""
    indices = tuple(sorted(leaf for leaf in new.leaves if leaf.kind is Kind.INDEX))
    scalar, sign = not any(part for _, part in old), signs.ANY
    if old.leaves <= new.leaves:
        sign = signs.of_sum(ring, old) if scalar else definiteness.of(ring, old)
    if sign in (signs.POSITIVE, signs.NONNEGATIVE):
        (ring.known.signs if scalar else ring.known.definite).append(Fact(indices, new, sign))
        ring.forget_doubts()


def _patterns(source: Expr, definitions: tuple[t.Named, ...], differences: bool) -> Iterator[Expr]:
    yield from definitions
    own = {each.name for each in definitions if not each.arguments or _is_unary(each)}
    seen, pending = {source}, [source]
    while pending:
        expr = pending.pop()
        if (isinstance(expr, t.Named) and expr.name not in own and expr.name != r"\delta") or (
            differences
            and isinstance(expr, t.Add)
            and expr is not source
            and not contains(expr, t.Tabulate, t.Identity)
        ):
            yield expr
        fresh = [each for each in children(expr) if each not in seen and not isinstance(expr, t.Function)]
        seen.update(fresh)
        pending += fresh


def _is_unary(expr: Expr) -> bool:
    return (
        isinstance(expr, t.Named) and not expr.indices and [x.shape for x in (expr, *expr.arguments)] == [t.SCALAR] * 2
    )


def _subscript_sizes(expr: Expr) -> dict[Symbol, Expr]:
    """The free symbols that are subscripts, each with its range."""
    found: dict[Symbol, Expr] = {}
    for each in walk(expr):
        if isinstance(each, t.Index):
            sizes = each.base.family if isinstance(each.base, Symbol) and each.base.family else each.base.shape.axes
            pairs = zip(each.indices, sizes, strict=True)
            found.update((index, size) for index, size in pairs if isinstance(index, Symbol) and index in expr.free)
    return found


def _steps(read: Reader, expr: Expr, target: Poly) -> list[tuple[int, Step]]:
    """Ways to bring one name in, each with the length of what it stands for."""
    ring = read.ring
    if isinstance(expr, t.Named) and _is_unary(expr) and isinstance(expr.arguments[0], Symbol):
        return [(length(ring, read(expr.body)), _Unary(read, expr, expr.arguments[0]))]
    sizes = _subscript_sizes(expr)
    sizes = {index: size for index, size in sizes.items() if index.name not in getattr(expr, "closure", ())}
    variables = read.fresh(*map(read.size, sizes.values()))
    inside = read.binding(sizes, map(single, variables))
    value = inside.reduced(expr)
    if not value.leaves.difference(variables) <= target.leaves or not value.leaves:
        return []
    if not isinstance(expr, t.Named) and not 1 < len(value) <= _LONGEST_DIFFERENCE:
        return []
    name = inside.opaque(expr, expr.shape.rows == expr.shape.columns and words.transposed(ring, value) == value)
    _pass_sign_on(ring, value, name)
    equations = [(variables, value, name)]
    if expr.shape.is_vector and any(x.kind is Kind.BASIS for _, part in value for x in letters_of(part)):
        (index,) = inside.fresh(inside.sizes(expr)[0])
        row = words.unit_row(ring, single(index), inside.sizes(expr)[0])
        equations.append(((*variables, index), read.times(row, value), read.times(row, name)))
    if not expr.shape.is_scalar:
        equations.append((variables, words.transposed(ring, value), words.transposed(ring, name)))
    rules = [relations.rule_of(ring, free, long - short, long) for free, long, short in equations]
    rewriter = relations.Rewriter(ring, [rule for rule in rules if rule is not None], inverses=False)

    def step(poly: Poly) -> Poly:
        changed = rewriter.rewritten(poly)
        return poly if changed is poly else denominators.cancelled(ring, changed)

    return [(length(ring, value), step)]


class _Unary:
    """A function of one scalar, at each argument that the atoms of a polynomial suggest."""

    def __init__(self, read: Reader, definition: t.Named, parameter: Symbol) -> None:
        self.read, self.definition, self.parameter = read, definition, parameter
        self.functions = {atom.args[0] for atom in all_atoms(read(definition.body)) if atom.kind is Kind.APPLY}

    def __call__(self, poly: Poly) -> Poly:
        ring = self.read.ring
        for argument in list(dict.fromkeys(self.arguments(poly)))[:4]:
            options = [poly]
            for each in (argument, -argument):
                with suppress(Stuck):
                    options += self.solved(poly, each)
            poly = min(options, key=lambda option: length(ring, option))
        return poly

    def arguments(self, poly: Poly) -> Iterator[Poly]:
        for atom in poly.atoms:
            if atom.kind is Kind.APPLY and atom.args[0] in self.functions:
                yield atom.args[-1]
            elif (
                atom.kind is Kind.GROUP
                and len(atom.args[0]) == 2
                and all(x.kind is Kind.EXP for x in atom.args[0].atoms)
            ):
                logs = [powers.log_of_size(self.read.ring, monomial(factors)) for factors, _ in atom.args[0]]
                yield max(logs[0] - logs[1], logs[1] - logs[0], key=lambda each: sum(each.values()))

    def solved(self, poly: Poly, argument: Poly) -> Iterator[Poly]:
        """Where the definition is linear in one of its atoms, that atom is a function of the name."""
        ring, inside = self.read.ring, self.read.binding((self.parameter,), (argument,))
        value, name = inside.reduced(self.definition.body), inside.opaque(self.definition)
        _pass_sign_on(ring, value, name)
        equation = denominators.numerator(ring, value - name)
        for atom in equation.atoms:
            if atom.kind not in (Kind.APPLY, Kind.EXP):
                continue
            (degree, *others) = {own for factors, _ in equation for each, own in factors if each == atom}
            slope = Poly({(without(f, atom), UNIT): c for (f, _), c in equation.items() if atom in dict(f)})
            if others or (degree != 1 and atom.kind is Kind.APPLY):
                continue
            if signs.of(ring, substitution.substituted(ring, slope, {name.atoms[0]: value})) & signs.NIL:
                continue
            rest = Poly({term: -c for term, c in equation.items() if atom not in dict(term[0])})
            solution = powers.rational_power(ring, powers.quotient(ring, rest, slope), 1 / Fraction(degree))
            yield denominators.cancelled(ring, _replaced(ring, poly, atom, solution))


def _replaced(ring: Ring, poly: Poly, atom: Atom, value: Poly) -> Poly:
    """Among the factors, and inside denominators."""

    def change(each: Atom) -> Poly | None:
        if each.kind is Kind.GROUP and atom in each.args[0].atoms:
            return _replaced(ring, each.args[0], atom, value)
        return value if each == atom else None

    return substitution.map_atoms(ring, poly, change)
