"""Whether an expression is 0: by its normal form, then by ever stronger and slower means."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress

from derive.algebra import structure
from derive.algebra.domains import implied
from derive.algebra.facts import Facts
from derive.algebra.normal import (
    completion,
    denominators,
    inverses,
    products,
    relations,
    signs,
    substitution,
    sums,
    unfolding,
    waves,
    words,
)
from derive.algebra.normal.polynomial import Kind, Poly, Stuck, all_atoms, is_function, letters_of
from derive.algebra.normal.ring import Ring
from derive.algebra.reading.reader import Reader
from derive.algebra.writing.writer import Writer
from derive.tree import nodes as t
from derive.tree.build import apply, entry, like, number
from derive.tree.functions import sum_of_entries
from derive.tree.nodes import ONE, ZERO, Expr
from derive.tree.traversal import contains, fresh_indices, fresh_name, names_in, rewrite, substitute, walk

_MOST_GOALS = 60
BY_EXPANDING = "expand and collect terms"
_PIECEWISE = ("zero", "above", "from", "sign")


def equal(left: Expr, right: Expr, facts: Facts, quick: bool = False) -> bool:
    return why_equal(left, right, facts, quick) is not None


def is_zero(expr: Expr, facts: Facts, quick: bool = False) -> bool:
    return equal(expr, ZERO, facts, quick)


def why_equal(left: Expr, right: Expr, facts: Facts, quick: bool = False) -> str | None:
    """The means by which the sides are shown to be equal, in words."""
    if left == right:
        return "the sides are the same"
    with suppress(Stuck):
        if not facts.reader().reduced(structure.difference(left, right)):
            return BY_EXPANDING
    return None if quick else _Goals().equal(left, right, facts)


class _Goals:
    """A search with a bounded number of subgoals."""

    def __init__(self) -> None:
        self.left = _MOST_GOALS
        self.inducting = False

    def equal(self, left: Expr, right: Expr, facts: Facts) -> str | None:
        gap = structure.difference(left, right)
        if (reason := self.zero(gap, facts)) is not None or not gap.shape.is_scalar:
            return reason
        roots = any(isinstance(x, t.Norm) or (isinstance(x, t.Apply) and x.function == "sqrt") for x in walk(gap))
        if roots and facts.nonnegative(left) and facts.nonnegative(right):
            if self.zero(t.Add((t.Power(left, t.TWO), t.Neg(t.Power(right, t.TWO)))), facts):
                return "both sides are non-negative, and their squares are equal"
        if contains(gap, t.Reduce, t.Det) and facts.positive(left) and facts.positive(right):
            if self.zero(t.Add((apply("log", left), t.Neg(apply("log", right)))), facts):
                return "both sides are positive, and their logarithms are equal"
        return None

    def zero(self, expr: Expr, facts: Facts) -> str | None:
        self.left -= 1
        if self.left < 0:
            return None
        try:
            read = facts.reader(thorough=True)
            poly = read.reduced(expr)
            if (reason := _vanishes(read.ring, poly)) is not None:
                return reason
            if not poly.leaves and expr.shape.is_scalar and not signs.of(read.ring, poly) & signs.NIL:
                return None
        except Stuck:
            return None
        methods: tuple[tuple[Callable[[Expr, Poly, Facts], bool], str], ...] = (
            (self.by_operators, "the integrands, or the terms, are equal"),
            (self.by_entries, "compare entry by entry"),
            (self.by_cases, "take each case in turn"),
            (self.by_position, "one entry is 1 and the others are 0"),
            (self.by_terms, "compare the sums term by term"),
            (self.by_induction, "by induction on the number of terms"),
            (self.by_scalar_identities, "by the identities of the functions in it"),
        )
        for method, words_for_it in methods:
            with suppress(Stuck):
                facts.reader(thorough=True)
                if self.left >= 0 and method(expr, poly, facts):
                    return words_for_it
        return None

    def by_operators(self, expr: Expr, poly: Poly, facts: Facts) -> bool:
        """Integrals and series that have no closed form are equal where their insides are."""
        trees = [atom.args[0] for atom in all_atoms(poly) if atom.kind is Kind.OPAQUE]
        free = [each for each in trees if isinstance(each, t.Integral | t.Reduce) and each.free <= expr.free]
        same: dict[Expr, Expr] = {}
        for at, first in enumerate(free):
            same.update(
                (other, first) for other in free[at + 1 :] if first not in same and self.alike(first, other, facts)
            )
        tree = Writer(facts.reader(thorough=True).ring, [expr])(poly, expr.shape) if same else expr
        return bool(same) and self.zero(rewrite(tree, lambda each: same.get(each, each)), facts) is not None

    def alike(self, first: t.Integral | t.Reduce, second: t.Integral | t.Reduce, facts: Facts) -> bool:
        variable = like(fresh_name(names_in(first, second, *facts.conditions), "uvsyz"), first.binds[0])

        def parts(each: t.Integral | t.Reduce) -> tuple[Expr, tuple[Expr, ...], object]:
            own = {each.binds[0]: variable}
            domain = tuple(substitute(condition, own) for condition in getattr(each, "domain", ()))
            limits = each.lower or t.Neg(t.INFINITY), each.upper or t.INFINITY
            outline = getattr(each, "operation", None), limits, domain, each.shape, each.binds[0].shape
            return substitute(each.body, own), domain, outline

        (body, domain, outline), (other, _, other_outline) = parts(first), parts(second)
        inside = (
            facts.within(variable, first.lower, first.upper) if isinstance(first, t.Reduce) else facts.given(*domain)
        )
        return outline == other_outline and self.zero(structure.difference(body, other), inside) is not None

    def by_entries(self, expr: Expr, poly: Poly, facts: Facts) -> bool:
        axes = expr.shape.axes
        if not axes:
            return False
        size, (index,) = axes[0], fresh_indices(1, expr, *facts.conditions)

        def line(at: Expr) -> Expr:
            return t.Slice(expr, "row", at) if len(axes) == 2 else entry(expr, at)

        if isinstance(size, t.Number) and size.value <= 6:
            self.left += int(size.value) - 1
            return all(self.zero(line(number(k + 1)), facts) for k in range(int(size.value)))
        # Without a basis vector in a word, an entry is no easier than the whole.
        units = any(letter.kind is Kind.BASIS for _, part in poly for letter in letters_of(part))
        return units and self.zero(line(index), facts.within(index, ONE, size)) is not None

    def by_cases(self, expr: Expr, poly: Poly, facts: Facts) -> bool:
        read = facts.reader(thorough=True)
        found = next(_splits(read.ring, poly, Writer(read.ring, [expr])), None)
        if found is None:
            return False
        value, operators = found
        for operator in operators:
            if structure.sign(facts.reader(thorough=True), value) & structure.ACCEPTED[operator]:
                case = facts.given(t.Relation(operator, value, ZERO))
                if case is facts or not (case.reader(thorough=True).ring.known.absurd or self.zero(expr, case)):
                    return False
        return True

    def by_terms(self, expr: Expr, poly: Poly, facts: Facts) -> bool:
        ring = facts.reader(thorough=True).ring
        gathered = sums.under_one_sum(ring, poly, sums.first_seam)
        if gathered is None or _vanishes(ring, gathered[2]) is None:
            return False
        write = Writer(ring, [expr, *facts.conditions])
        size, index = write.size(sums.size_of(gathered[0])), write.named(gathered[0])
        return self.zero(write(gathered[1], expr.shape), facts.within(index, ONE, size)) is not None

    def by_induction(self, expr: Expr, poly: Poly, facts: Facts) -> bool:
        """Where the length is no array's size: true for the shortest sum, and each further term keeps it so."""
        if self.inducting:
            return False
        lengths = [sums.size_of(index) for atom in all_atoms(poly) if atom.kind is Kind.SUM for index in atom.args[0]]
        count = next((leaf.args[0] for length in lengths for leaf in sorted(length.leaves)), None)
        if any(count in each.free for each in expr.free if each.axes or each.family):
            return False
        if count is None or not facts.integer(count) or not facts.nonnegative(count):
            return False
        start = ONE if facts.positive(count) else ZERO
        general = facts.within(count, start, t.INFINITY)
        # The step must be defined for every shorter sum too, which the claim's being defined does not say.
        if not all(general.holds(each) for each in implied(expr)):
            return False
        self.inducting = True
        first, following = (substitute(expr, {count: value}) for value in (start, t.Add((count, ONE))))
        steps = (
            (following, general.given(t.Relation("=", expr, ZERO))),
            (structure.difference(following, expr), general),
        )
        return bool(self.zero(first, general)) and any(self.zero(*step) for step in steps)

    def by_position(self, expr: Expr, poly: Poly, facts: Facts) -> bool:
        """Natural numbers that sum to 1 are a basis vector."""
        for vector in sorted(expr.free, key=lambda symbol: symbol.name):
            if len(vector.axes) != 1 or vector.family or not (facts.integer(vector) and facts.nonnegative(vector)):
                continue
            if facts.holds(t.Relation("=", sum_of_entries(vector), ONE)):
                (index,), size = fresh_indices(1, expr, *facts.conditions), vector.axes[0]
                unit = t.Slice(t.Identity(size), "column", index)
                return bool(self.zero(substitute(expr, {vector: unit}), facts.within(index, ONE, size)))
        return False

    def by_scalar_identities(self, expr: Expr, poly: Poly, facts: Facts) -> bool:
        atoms = all_atoms(poly)
        trigonometric = any(is_function(atom, "sin", "cos", "asin", "acos", "atan") for atom in atoms)
        special = any(is_function(atom, "gamma", "polygamma", "binomial") for atom in atoms)
        if not expr.shape.is_scalar or not (trigonometric or special or (poly.value is None and not poly.leaves)):
            return False
        from derive.algebra.identities import vanishes

        return len(poly) < 200 and vanishes(Writer(facts.reader(thorough=True).ring, [expr])(poly), facts)


def _splits(ring: Ring, poly: Poly, write: Writer) -> Iterator[tuple[Expr, tuple[t.Comparison, ...]]]:
    """Values whose signs decide a piecewise function, innermost first, with the cases to take."""
    for atom in reversed(all_atoms(poly)):
        if not atom.leaves <= poly.leaves:
            continue
        if atom.kind is Kind.ABS and signs.of_atom(ring, atom.args[0]) & signs.POSITIVE:
            yield write.atom(atom.args[0]), (">=", "<")
        elif is_function(atom, *_PIECEWISE):
            yield write(atom.args[1]), ("=", "!=") if atom.args[0] == "zero" else (">", "=", "<")
        elif atom.kind is Kind.OPAQUE and isinstance(tree := write.opaque(atom), t.Cases):
            for each in walk(t.Group(tree.conditions)):
                if (
                    isinstance(each, t.Relation)
                    and (gap := structure.difference(each.left, each.right)).shape.is_scalar
                ):
                    if structure.sign(Reader(ring), gap) not in signs.STRICT:
                        yield gap, (">", "=", "<")


def _cleared(ring: Ring, poly: Poly, rewriter: relations.Rewriter) -> Poly:
    for _ in range(3):
        following = rewriter.rewritten(denominators.numerator(ring, poly))
        if following is poly:
            break
        poly = denominators.cancelled(ring, following)
    return poly


def _vanishes(ring: Ring, poly: Poly) -> str | None:
    if not poly:
        return "expand, use the definitions of the functions, and collect terms"
    stated = relations.rewriter(ring)
    if not (numerator := _cleared(ring, poly, stated)):
        return "put over a common denominator"
    if waves.cancel(ring, numerator):
        return "write the sines and cosines as powers of exp(i x), and expand"
    for step, reason in unfolding.STEPS:
        if (changed := step(ring, poly)) != poly and not _cleared(
            ring, poly := relations.reduced(ring, changed), stated
        ):
            return reason
    for whole in _multiplied_through(ring, poly):
        if not _cleared(ring, whole, stated):
            return "multiply through by what is inverted"
    nested = any(atom.kind is Kind.INVERSE for atom in all_atoms(poly)) or bool(stated.rules)
    for rewriter in completion.rewriters(ring, poly) if nested else ():
        poly = substitution.everywhere(ring, poly, rewriter.cancelled)
        if not _cleared(ring, unfolding.joined_exponents(ring, poly), rewriter):
            return "multiply out, and use M M⁻¹ = I and the hypotheses"
    return None


def _multiplied_through(ring: Ring, poly: Poly) -> Iterator[Poly]:
    for end in (0, -1):
        ends = [word[end] for _, part in poly if (word := letters_of(part)) and word[end].leaves <= poly.leaves]
        for letter in dict.fromkeys(ends):
            if letter.kind is Kind.INVERSE and words.as_letter(letter.args[0]) is None:
                own = Poly({x: c for x, c in poly.items() if letters_of(x[1]) and letters_of(x[1])[end] == letter})
                sides = (poly - own, letter.args[0]) if end else (letter.args[0], poly - own)
                yield inverses.trimmed(ring, own, 1 + end, -end) + products.times(ring, *sides)
