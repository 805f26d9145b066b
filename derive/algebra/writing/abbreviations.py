"""Putting the user's own definitions, and the differences in their formula (xᵢ − μ), back into a normal form."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from fractions import Fraction

from derive.algebra import structure
from derive.algebra.members import subscript_sizes
from derive.algebra.normal import definiteness, denominators, powers, relations, signs, substitution, words
from derive.algebra.normal.polynomial import (
    ONE,
    UNIT,
    Atom,
    Kind,
    Poly,
    Stuck,
    Term,
    all_atoms,
    inner_atoms,
    is_function,
    letters_of,
    monomial,
    single,
    without,
)
from derive.algebra.normal.ring import Fact, Ring, remembered
from derive.algebra.reading.reader import Reader
from derive.algebra.writing.trees import cost, is_tidy
from derive.algebra.writing.writer import Writer
from derive.tree import nodes as t
from derive.tree.functions import DERIVED, derived
from derive.tree.nodes import Expr, Symbol
from derive.tree.traversal import contains, walk

Step = Callable[[Poly], Poly]
_MOST_PATTERNS, _LONGEST_DIFFERENCE = 12, 4
_RELUCTANCE = 25
"""Against turning a difference round: textbooks write 1 − Φ((c − μ) / σ)."""


def abbreviated(read: Reader, poly: Poly, patterns: Iterable[Expr]) -> Poly:
    """An equal form in which names are opaque atoms, wherever that is shorter."""
    ring, steps = read.ring, []
    for expr in list(patterns)[: 3 * _MOST_PATTERNS]:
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
    if old.leaves <= new.leaves:
        _record_sign(ring, new, definiteness.of(ring, old) if any(part for _, part in old) else signs.of_sum(ring, old))


def _record_sign(ring: Ring, poly: Poly, sign: int) -> None:
    """So that no |…| appears under a logarithm or a root."""
    if sign in (signs.POSITIVE, signs.NONNEGATIVE):
        indices = tuple(sorted(leaf for leaf in poly.leaves if leaf.kind is Kind.INDEX))
        (ring.known.definite if any(part for _, part in poly) else ring.known.signs).append(Fact(indices, poly, sign))
        ring.forget_doubts()


def names_used(source: Expr, definitions: tuple[t.Named, ...]) -> list[Expr]:
    """The definitions, and the uses of names that they do not cover."""
    own = {each.name for each in definitions if not each.arguments or _is_unary(each)} | {r"\delta"}
    used = [each for each in walk(source) if isinstance(each, t.Named) and each.name not in own]
    general = [derived(x.name, Symbol("#x")) if _is_unary(x) and x.name in DERIVED else x for x in used]
    return list(dict.fromkeys([*definitions, *general]))


def usual_names(source: Expr, poly: Poly) -> list[Expr]:
    """The sigmoid and the softmax, where the form divides by a sum of exponentials."""
    below = [atom for factors, _ in _all_terms(poly) for atom, own in factors if own < 0]
    found: list[Expr] = []
    if any(x.kind is Kind.GROUP and ONE.items() <= x.args[0].items() and _are_exponentials(x.args[0]) for x in below):
        found.append(derived(r"\operatorname{sigmoid}", Symbol("#x")))
    if any(x.kind is Kind.SUM and _are_exponentials(monomial(*x.args[1])) for x in below):
        vectors = sorted((x for x in source.free if x.shape.is_vector and not x.family), key=lambda x: x.name)
        found += [derived(r"\operatorname{softmax}", each) for each in vectors]
    return found


def _all_terms(poly: Poly) -> list[Term]:
    return [*poly, *[atom.args[1] for atom in all_atoms(poly) if atom.kind is Kind.SUM]]


def _are_exponentials(poly: Poly) -> bool:
    return all(atom.kind is Kind.EXP for atom in poly.atoms)


def differences(write: Writer, source: Expr, poly: Poly) -> list[Expr]:
    """The short sums in the source and in arguments, and a − b wherever there are aᵀ M a, bᵀ M b and aᵀ M b."""
    sums = [each for each in walk(source) if isinstance(each, t.Add) and each is not source and is_tidy(each)]
    found: list[Expr] = [each for each in sums if not contains(each, t.Tabulate, t.Identity, t.Constant, t.Apply)]
    for atom in all_atoms(poly):
        if (
            atom.kind is Kind.APPLY
            and len(atom.args[1]) == 2
            and all(x.kind is Kind.SYMBOL for x in atom.args[1].atoms)
        ):
            found += [
                write(x.args[0]) for x, _ in powers.factorised(write.ring, atom.args[1])[1] if x.kind is Kind.GROUP
            ]
    forms = [atom.args[0] for atom in all_atoms(poly) if atom.kind is Kind.FORM]
    squares = {(x[-1], x[1:-1]) for x in forms if words.flip(write.ring, x[0]) == x[-1]}
    for word in forms:
        ends = words.flip(write.ring, word[0]), word[-1]
        plain = all(end.kind is Kind.ARRAY and not end.args[1] for end in ends)
        if plain and ends[0] != ends[1] and all((end, word[1:-1]) in squares for end in ends):
            first, second = (write.word((end,)) for end in ends)
            found += [t.Add((first, t.Neg(second))), t.Add((first, second))]
    return found


def mirrored(write: Writer, poly: Poly, shape: t.Shape) -> Poly:
    """Φ(−x) for 1 − Φ(x), where that is shorter."""
    ring = write.ring
    for atom in [each for each in all_atoms(poly) if is_function(each, "Phi") and each.leaves <= poly.leaves][:3]:
        other = ONE - single(ring.atom(Kind.APPLY, "Phi_of_negative", atom.args[1]))
        changed = substitution.substituted(ring, poly, {atom: other})
        if cost(write(changed, shape)) + _RELUCTANCE * (
            min(atom.args[1].values()) < 0 < max(atom.args[1].values())
        ) < cost(write(poly, shape)):
            poly = changed
    return poly


def _is_unary(expr: Expr) -> bool:
    return (
        isinstance(expr, t.Named) and not expr.indices and [x.shape for x in (expr, *expr.arguments)] == [t.SCALAR] * 2
    )


def _steps(read: Reader, expr: Expr, target: Poly) -> list[tuple[int, Step]]:
    """Ways to bring one name in, each with the length of what it stands for."""
    ring = read.ring
    if isinstance(expr, t.Named) and _is_unary(expr) and isinstance(expr.arguments[0], Symbol):
        return [(length(ring, read(expr.body)), _Unary(read, expr, expr.arguments[0]))]
    sizes = subscript_sizes(expr)
    sizes = {index: size for index, size in sizes.items() if index.name not in getattr(expr, "closure", ())}
    variables = read.fresh(*map(read.size, sizes.values()))
    inside = read.binding(sizes, map(single, variables))
    value = inside.reduced(expr)
    if len(value.leaves.difference(variables, target.leaves)) > isinstance(expr, t.Named) or not value.leaves:
        return []
    if not isinstance(expr, t.Named) and not 1 < len(value) <= _LONGEST_DIFFERENCE:
        return []
    name = inside.opaque(expr, expr.shape.rows == expr.shape.columns and words.transposed(ring, value) == value)
    if expr.shape.rows == expr.shape.columns:
        _record_sign(ring, name, structure.sign(inside, expr))
    equations = [(variables, value, name)]
    if expr.shape.is_vector and any(x.kind is Kind.BASIS for _, part in value for x in letters_of(part)):
        (index,) = inside.fresh(inside.sizes(expr)[0])
        row = words.unit_row(ring, single(index), inside.sizes(expr)[0])
        equations.append(((*variables, index), read.times(row, value), read.times(row, name)))
    if not expr.shape.is_scalar:
        equations.append((variables, words.transposed(ring, value), words.transposed(ring, name)))
    rules = [relations.rule_of(ring, free, long - short, long) for free, long, short in equations]
    rewriter = relations.Rewriter(ring, [rule for rule in rules if rule is not None], inverses=False)
    return [(length(ring, value), rewriter.cancelled)]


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
            elif atom.kind is Kind.GROUP and len(atom.args[0]) == 2 and _are_exponentials(atom.args[0]):
                logs = [powers.log_of_size(self.read.ring, monomial(factors)) for factors, _ in atom.args[0]]
                yield max(logs[0] - logs[1], logs[1] - logs[0], key=lambda each: sum(each.values()))

    def solved(self, poly: Poly, argument: Poly) -> Iterator[Poly]:
        """Where the definition is linear in one of its atoms, that atom is a function of the name."""
        ring, inside = self.read.ring, self.read.binding((self.parameter,), (argument,))
        value, name = inside.reduced(self.definition.body), inside.opaque(self.definition)
        for old, new in ((value, name), (ONE - value, ONE - name)):
            _record_sign(ring, new, signs.of(ring, old))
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
