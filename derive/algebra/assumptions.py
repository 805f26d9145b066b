"""From conditions to what a ring knows."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress

from derive.algebra import structure
from derive.algebra.normal import determinants, inverses, relations, signs, sums, words
from derive.algebra.normal.polynomial import (
    ONE,
    UNIT,
    Atom,
    Kind,
    Poly,
    Stuck,
    by_part,
    letters_of,
    monomial,
    ratio,
    single,
)
from derive.algebra.normal.ring import BUDGET, Clock, Fact, Ring
from derive.algebra.normal.substitution import substituted
from derive.algebra.reading.reader import Reader
from derive.algebra.trees import NEGATIONS
from derive.tree import nodes as t
from derive.tree.functions import sum_of_entries
from derive.tree.nodes import Expr
from derive.tree.traversal import contains, unnamed
from derive.tree.variables import is_plain

Binders = tuple[t.ForAll, ...]


def ring_for(conditions: Iterable[Expr], thorough: bool, clock: Clock) -> Ring:
    """Facts are taken in stages, since the later ones are normalised by the earlier."""
    ring = Ring(thorough, clock)
    stages: tuple[list[tuple[Binders, Expr]], ...] = ([], [], [], [], [])
    for binders, condition in (each for whole in conditions for each in _flattened((), whole)):
        if (matrix := _symmetric_symbol(binders, condition)) is not None:
            ring.known.symmetric.add(matrix)
        stages[0 if thorough and not binders and _array_value(condition) else _stage(condition)].append(
            (binders, condition)
        )
    for stage in stages:
        for binders, condition in stage:
            ring.budget = BUDGET // 10
            with suppress(Stuck):  # a fact that cannot be used only weakens the rules
                _learn(ring, binders, condition)
        if stage and stage is not stages[1]:
            ring.memo.clear()
        ring.forget_doubts()
    return ring


def _flattened(binders: Binders, condition: Expr) -> Iterator[tuple[Binders, Expr]]:
    parts: Iterable[Expr]
    match condition:
        case t.ForAll(condition=inner):
            yield from _flattened((*binders, condition), inner)
            return
        case t.Logic("and", operands):
            parts = operands
        case t.Logic("not", (t.Logic("or", operands),)):
            parts = [t.Logic("not", (each,)) for each in operands]
        case t.Logic("not", (t.Relation(operator, left, right),)) if left.shape.is_scalar and right.shape.is_scalar:
            parts = [t.Relation(NEGATIONS[operator], left, right)] if operator in NEGATIONS else []
        case t.Belongs(value, "simplex"):
            total = t.Relation("=", sum_of_entries(value), t.ONE)
            parts = t.Relation(">", value, t.ZERO), t.Relation("<=", value, t.ONE), total
        case t.Relation("<" | "<=" as operator, t.Apply("abs", (inner,)), bound):
            yield binders, condition
            parts = t.Relation(operator, inner, bound), t.Relation(operator, t.Neg(inner), bound)
        case t.Relation("!=", array, zero) if not array.shape.is_scalar:
            gap = array if zero == t.ZERO else t.Add((array, t.Neg(zero)))
            parts = [t.Relation(">", t.Power(t.Norm(gap, t.TWO), t.TWO), t.ZERO)] if gap.shape == array.shape else []
        case _:
            yield binders, condition
            return
    for part in parts:
        yield from _flattened(binders, part)


def _symmetric_symbol(binders: Binders, condition: Expr) -> Expr | None:
    match condition:
        case t.Relation("succ" | "succeq", matrix, t.ZERO | t.Filled(0) | t.Identity()):
            pass
        case t.Relation("=", matrix, t.Transpose(other)) | t.Relation("=", t.Transpose(other), matrix) if (
            matrix == other
        ):
            pass
        case _:
            return None
    if isinstance(matrix, t.Index) and isinstance(matrix.base, t.Symbol) and len(set(matrix.indices)) == len(binders):
        ranges = {each.index: (each.lower, each.upper) for each in binders}
        whole = [ranges.get(index) for index in matrix.indices] == [(t.ONE, size) for size in matrix.base.family]  # type: ignore[call-overload]
        return matrix.base if whole else None
    return matrix if isinstance(matrix, t.Symbol) and not binders else None


def _array_value(condition: Expr) -> tuple[t.Symbol, Expr] | None:
    """The array that an equation such as L Lᵀ = S gives outright, and its value."""
    if (
        isinstance(condition, t.Relation)
        and condition.operator == "="
        and condition.left.shape == condition.right.shape
    ):
        for symbol, value in ((condition.left, condition.right), (condition.right, condition.left)):
            if isinstance(symbol, t.Symbol) and symbol.axes and not symbol.family and symbol not in value.free:
                return symbol, value
    return None


def _stage(condition: Expr) -> int:
    match condition:
        case t.Relation("=", left, right):
            arrays = any(symbol.axes or symbol.family for symbol in condition.free)
            return 3 if arrays or contains(condition, t.Apply, t.Power, t.Div, t.Reduce) else 0
        case t.Belongs():
            return 1
        case t.Relation(_, left, right):
            return (
                2 if all(is_plain(side) or not side.free or isinstance(side, t.Filled) for side in (left, right)) else 4
            )
    return 2


def _learn(ring: Ring, binders: Binders, condition: Expr) -> None:
    read = Reader(ring)
    if ring.thorough and not binders and (given := _array_value(condition)) is not None:
        root, poly = ring.atom(Kind.SYMBOL, given[0]), read(given[1])
        if given[0] not in ring.known.values and not any(root in x.leaves for x in (poly, *ring.known.values.values())):
            ring.known.values[given[0]] = poly
            ring.memo.clear()
            return
    variables: list[Atom] = []
    for binder in binders:
        start = read.size(binder.lower).shifted(-1)
        variables += read.fresh(read.size(binder.upper) - start)
        read = read.binding((binder.index,), (single(variables[-1]) + start,))
        if any(leaf.kind is Kind.INDEX for leaf in sums.size_of(variables[-1]).leaves):
            return

    def fact(poly: Poly, detail: object = None, more: tuple[Atom, ...] = ()) -> Fact:
        for index in variables:
            if index not in poly.leaves and signs.of(ring, sums.size_of(index)) != signs.POSITIVE:
                raise Stuck("the range may be empty")
        return Fact(tuple(index for index in (*variables, *more) if index in poly.leaves), poly, detail)

    match condition:
        case t.Relation(_, left, right) if structure.infinite_sign(left) or structure.infinite_sign(right):
            pass
        case t.Relation("succ" | "succeq" as operator, left, right) if not left.shape.is_scalar:
            _learn_definite(ring, fact(read.reduced(structure.difference(left, right)), structure.ACCEPTED[operator]))
        case t.Relation("=", left, right) if left.shape == right.shape or right == t.ZERO:
            _learn_equation(ring, fact(read(structure.difference(left, right))), read.sizes(left))
        case t.Relation(operator, left, right):
            if isinstance(inner := unnamed(left), t.Det) and right == t.ZERO and operator in ("!=", "<", ">"):
                _learn_invertible(ring, fact(read.reduced(inner.operand)))
                if operator == "!=":
                    return
            first, second = structure.entries(read, left, right)
            _learn_sign(ring, fact(first.poly - second.poly, structure.ACCEPTED[operator], first.variables))
        case t.Belongs(value, "integers"):
            (entry,) = structure.entries(read, value)
            ring.known.integers.append(fact(entry.poly, None, entry.variables))
        case t.OneOf(value, options):
            entry, *others = structure.entries(read, value, *options)
            _learn_options(read, fact(entry.poly, None, entry.variables), [each.poly for each in others])


def _learn_sign(ring: Ring, fact: Fact) -> None:
    poly, sign = relations.reduced(ring, fact.poly), fact.detail
    if poly.value is not None:
        ring.known.absurd |= not fact.variables and not signs.of_number(poly.value) & sign
    elif sign == signs.NIL:
        _learn_equation(ring, fact._replace(detail=None), (ONE, ONE))
    elif sign & signs.POSITIVE:
        signs.record(ring, Fact(fact.variables, poly, sign))
    else:
        signs.record(ring, Fact(fact.variables, -poly, signs.negated(sign)))


def _learn_options(read: Reader, fact: Fact, options: list[Poly]) -> None:
    ring, numbers = read.ring, [each.value for each in options if each.value is not None]
    if len(numbers) == len(options):
        if all(number.denominator == 1 for number in numbers):
            ring.known.integers.append(fact)
        bounds = [fact.poly.shifted(-min(numbers)), (-fact.poly).shifted(max(numbers))]
        for poly, sign in [(each, signs.NONNEGATIVE) for each in bounds] + [(fact.poly, signs.NONZERO)] * all(numbers):
            _learn_sign(ring, Fact(fact.variables, poly, sign))
        if len(set(numbers)) == len(numbers) == 2 and fact.poly.atom is not None:
            ring.known.two_valued.append(fact._replace(detail=tuple(numbers)))
    equation = read.times(*[fact.poly - each for each in options])
    ring.known.equations.append(fact._replace(poly=equation))
    for index in fact.variables:  # Σᵢ bᵢ² is the word bᵀ b, in which no bᵢ shows
        others = tuple(each for each in fact.variables if each != index)
        ring.known.equations.append(Fact(others, sums.summed(ring, (index,), equation)))


def _learn_definite(ring: Ring, fact: Fact) -> None:
    ring.known.definite.append(fact)
    if fact.detail == signs.POSITIVE and words.as_letter(fact.poly) is None:
        _learn_invertible(ring, fact._replace(detail=None))
    if skew := fact.poly - words.transposed(ring, fact.poly):
        ring.known.equations.append(Fact(fact.variables, skew))
    ring.forget_doubts()


def _learn_invertible(ring: Ring, fact: Fact) -> None:
    scale, core = inverses.content(ring, fact.poly)
    if scale.value is None:
        signs.record(ring, Fact(fact.variables, scale, signs.NONZERO))
    ring.known.invertible.append(fact._replace(poly=core))
    if (layers := inverses.peeled(ring, core)) is not None:
        for piece in (words.spelt(ring, layers[0]), layers[1], words.spelt(ring, layers[2])):
            _learn_invertible(ring, fact._replace(poly=piece))
    ring.forget_doubts()


def _learn_equation(ring: Ring, fact: Fact, sizes: tuple[Poly, Poly]) -> None:
    poly = relations.reduced(ring, fact.poly)
    if poly.value is not None:
        ring.known.absurd |= bool(poly) and not fact.variables
        return
    found = [fact._replace(poly=poly)]
    if not any(part for _, part in poly):
        ring.known.signs += [Fact(fact.variables, each, signs.NONNEGATIVE) for each in (poly, -poly)]
        found = [_solved(ring, found[0]) or _lifted(ring, found[0])]
    else:
        found += _square_consequences(ring, found[0], sizes)
    for each in found:
        ring.known.equations.append(each)
        mirror = words.transposed(ring, each.poly)
        if mirror not in (each.poly, -each.poly):
            ring.known.equations.append(each._replace(poly=mirror))
    ring.memo.clear()


def _solved(ring: Ring, fact: Fact) -> Fact | None:
    """Give a symbol its value, where the equation is between plain scalars."""
    poly = fact.poly
    if any(leaf.kind is not Kind.SYMBOL or leaf.args[0].axes or leaf.args[0].family for leaf in poly.leaves):
        return None
    for atom in sorted(poly.atoms):
        term = (((atom, 1),), UNIT)
        if atom.kind is Kind.SYMBOL and term in poly:
            value = single(atom) - poly.scaled(ratio(1, poly[term]))
            if atom not in value.leaves:
                values = ring.known.values
                values.update({symbol: substituted(ring, old, {atom: value}) for symbol, old in values.items()})
                values[atom.args[0]] = value
                return fact._replace(detail=[term])
    return None


def _lifted(ring: Ring, fact: Fact) -> Fact:
    """Σₖ Rᵢₖ = 1 for all i is R 1 = 1, which still shows when a sum over i has joined R to another word."""
    poly, variables = fact.poly, fact.variables
    for frame, index in zip((words.unit, words.unit_row), fact.variables, strict=False):
        unit = frame(ring, single(index), sums.size_of(index))
        pieces = (unit, poly) if frame is words.unit else (poly, unit)
        lifted = sums.summed(ring, (index,), Reader(ring).times(*pieces))
        lead = max(by_part(lifted), key=relations.part_order, default=UNIT)
        if all(letter.kind is Kind.BASIS for letter in letters_of(lead)):
            break
        poly, variables = lifted, variables[1:]
    return Fact(variables, poly)


def _square_consequences(ring: Ring, fact: Fact, sizes: tuple[Poly, Poly]) -> list[Fact]:
    """For square matrices, A B = I gives B A = I, and det A det B = 1."""
    parts = by_part(fact.poly)
    word = next((part.args[0] for part in parts if part and part.kind is Kind.WORD), ())
    if len(parts) != 2 or UNIT not in parts or not word or parts[UNIT].value is None:
        return []
    scale = parts[ring.word(word)].value
    if scale is None:
        return []
    value = parts[UNIT].scaled(ratio(-1, scale))
    if len(word) == 2 and words.flip(ring, word[0]) == word[1]:
        ring.known.definite.append(Fact(fact.variables, words.spelt(ring, word), signs.POSITIVE))
    if any(letter.rows != letter.columns for letter in word):
        return []
    ring.known.invertible += [Fact(fact.variables, monomial((), ring.word((letter,)))) for letter in word]
    volumes = [determinants.determinant(ring, words.of_letter(ring, letter), sizes[0]) for letter in word]
    equations = [words.spelt(ring, turned) - value for turned in words.rotations(word)[1:]]
    equations.append(Reader(ring).times(*volumes) - determinants.determinant(ring, value, sizes[0]))
    for turned in words.rotations(word):
        undone = inverses.inverse(ring, words.of_letter(ring, turned[0]), sizes[0])
        if len(turned) == 2:
            equations.append(words.spelt(ring, turned[1:]) - Reader(ring).times(value, undone))
    return [Fact(fact.variables, each) for each in equations if each]
