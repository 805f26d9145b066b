"""Rewriting by the equations that the hypotheses state, and by M M⁻¹ = I."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import permutations
from math import ceil
from typing import Any, NamedTuple

from derive.algebra.normal import denominators, powers, products, signs, substitution, sums, words
from derive.algebra.normal.polynomial import (
    ONE,
    UNIT,
    Atom,
    Factors,
    Kind,
    Poly,
    Term,
    Word,
    by_part,
    divides,
    inner_atoms,
    letters_of,
    merged,
    monomial,
    raised,
    single,
    term_leaves,
    total,
)
from derive.algebra.normal.ring import Ring, bound_indices, remembered

_MOST_ROUNDS = 24
_REDUCIBLE = frozenset((Kind.GROUP, Kind.SUM, Kind.WORD, Kind.FORM, Kind.TRACE))
"""The atoms that may hold a denominator or an inverse."""


class Rule(NamedTuple):
    """`lead` equals `value`, for all values of the indices in `variables`."""

    variables: sums.Indices
    lead: Term
    value: Poly


@remembered
def reduced(ring: Ring, poly: Poly) -> Poly:
    """With the equations used and fractions cancelled; unless the ring is thorough, only where that is no longer."""
    if poly.value is not None or not (ring.known.equations or any(x.kind in _REDUCIBLE for x in poly.atoms)):
        return poly
    poly = denominators.cancelled(ring, poly)
    rewritten = rewriter(ring).rewritten(poly)
    if rewritten is not poly:
        rewritten = denominators.cancelled(ring, rewritten)
        if ring.thorough or weight(rewritten) <= weight(poly):
            poly = rewritten
    return denominators.cancelled(ring, poly)


def rewriter(ring: Ring) -> Rewriter:
    if Rewriter not in ring.memo:
        # Solving an equation takes normal forms, which for that while must do without the equations.
        memo, ring.memo = ring.memo, {Rewriter: Rewriter(ring, [])}
        try:
            rules = [rule_of(ring, *fact) for fact in ring.known.equations]
        finally:
            ring.memo = memo
        ring.memo[Rewriter] = Rewriter(ring, [rule for rule in rules if rule is not None])
    return ring.memo[Rewriter]


def weight(poly: Poly) -> int:
    """About how many symbols it takes to write the terms, not counting the insides of functions."""
    return sum(1 + sum(_length(atom) for atom, _ in factors) + _length(part) for factors, part in poly)


def _length(atom: Atom) -> int:
    if atom.kind is Kind.SUM:
        return weight(monomial(*atom.args[1])) - 1
    return len(atom.args[0]) if atom.kind in (Kind.WORD, Kind.FORM, Kind.TRACE) else 1


def _is_outer(part: Atom) -> bool:
    """Whether it is a column times a row, however it is summed."""
    word = letters_of(part)
    if (at := words.pinch(word)) is None:
        return False
    return not any(
        all(any(i in x.leaves for x in half) for half in (word[:at], word[at:])) for i in bound_indices(part)
    )


def part_order(part: Atom) -> tuple[Any, ...]:
    word = letters_of(part)
    return bool(word), not _is_outer(part), len(word), -len(bound_indices(part)), word, part


def _term_order(term: Term) -> tuple[Any, ...]:
    sizes = [(_heft(atom), -len(bound_indices(atom)), own, atom) for atom, own in term[0] if own > 0]
    return sum(heft * own for heft, _, own, _ in sizes), sorted(sizes, reverse=True)


def _heft(atom: Atom) -> int:
    """How many symbols are multiplied in it, with an array a little more than a scalar."""
    if atom.kind in (Kind.FORM, Kind.TRACE):
        return 3 * sum(letter.kind is not Kind.BASIS for letter in atom.args[0])
    return 1 + sum(_heft(each) * ceil(abs(own)) for each, own in atom.args[1][0]) if atom.kind is Kind.SUM else 2


def rule_of(ring: Ring, variables: sums.Indices, equation: Poly, among: Iterable[Term] | None = None) -> Rule | None:
    """Solve `equation` = 0 for its greatest term, or for the greatest `among` some."""
    candidates = list(equation if among is None else among)
    if not candidates:
        return None
    part = max([part for _, part in candidates], key=part_order)
    if part:
        scale = by_part(equation)[part]
        if not signs.of(ring, scale) & signs.NIL:
            rest = Poly({term: -value for term, value in equation.items() if term[1] != part})
            return Rule(variables, ((), part), powers.quotient(ring, rest, scale))
    lead = max([term for term in candidates if term[1] == part], key=_term_order)
    above = [pair for pair in lead[0] if pair[1] > 0]
    main = max(above, key=lambda p: (len(p[0].leaves.intersection(variables)), _term_order(((p,), UNIT))), default=None)
    if main is None and not part:
        return None
    units = tuple(p for p in lead[0] if (part or p != main) and not signs.of_power(ring, *p) & signs.NIL)
    rest = Poly({term: -value for term, value in equation.items() if term != lead})
    value = powers.quotient(ring, rest, monomial(units, UNIT, equation[lead]))
    return Rule(variables, (merged(lead[0], raised(units, -1)), part), value)


@remembered
def inverse_rules(ring: Ring, letter: Atom) -> list[Rule]:
    matrix, inverse = letter.args[0], words.of_letter(ring, letter)
    if words.as_letter(matrix) is not None:
        return []
    sides = (products.times(ring, matrix, inverse) - ONE, products.times(ring, inverse, matrix) - ONE)
    rules = [rule_of(ring, (), side, [t for t in side if len(letters_of(t[1])) > 1]) for side in sides]
    return [rule for rule in rules if rule is not None]


@remembered
def inverse_letters(ring: Ring, atom: Atom) -> tuple[Atom, ...]:
    """The inverses of sums and products in an atom's own words."""
    if atom.kind is Kind.INVERSE:
        return (atom,) if words.as_letter(atom.args[0]) is None else ()
    if atom.kind not in (Kind.WORD, Kind.FORM, Kind.TRACE, Kind.SUM):
        return ()
    return tuple({letter: None for inner in inner_atoms(atom.args) for letter in inverse_letters(ring, inner)})


class Rewriter:
    def __init__(self, ring: Ring, rules: list[Rule], inverses: bool = True) -> None:
        self.ring, self.inverses = ring, inverses
        self.rules = [(rule, _symbols_needed(rule)) for rule in rules]
        self.normalisers = [
            _outline(atom)
            for rule, needed in self.rules
            for atom in rule.value.atoms
            if not inverses and atom.kind is Kind.SUM and needed <= atom.leaves
        ]
        """Sums in a definition, such as what it divides by, that the definition must not be put into."""
        self.steps: dict[Atom | Term, Poly | None] = {}

    def rewritten(self, poly: Poly) -> Poly:
        """The same object if no rule applies, or if the rules do not come to an end."""
        if not self.rules and not any(inverse_letters(self.ring, atom) for atom in poly.atoms):
            return poly
        current = poly
        for _ in range(_MOST_ROUNDS):
            following = substitution.map_atoms(self.ring, current, self._atom_step)
            if following is current:
                steps = {term: value for term in current if (value := self._term_step(term)) is not None}
                if not steps:
                    return current
                following = total(steps.get(term, monomial(*term)).scaled(value) for term, value in current.items())
            current = following
            if len(current) > 40 * len(poly) + 200:
                break
        return poly

    def cancelled(self, poly: Poly) -> Poly:
        rewritten = self.rewritten(poly)
        return poly if rewritten is poly else denominators.cancelled(self.ring, rewritten)

    def _atom_step(self, atom: Atom) -> Poly | None:
        if atom not in self.steps:
            self.steps[atom] = None
            if atom.kind is Kind.SUM and _outline(atom) not in self.normalisers:
                self.steps[atom] = self._step(*atom.args)
            if self.steps[atom] is None:
                self.steps[atom] = self._step((), ((), atom) if _is_part(atom) else (((atom, 1),), UNIT))
        return self.steps[atom]

    def _term_step(self, term: Term) -> Poly | None:
        if term not in self.steps:
            self.steps[term] = None
            if len(term[0]) + bool(term[1]) > 1 or any(exponent != 1 for _, exponent in term[0]):
                self.steps[term] = self._step((), term)
        return self.steps[term]

    def _step(self, indices: sums.Indices, term: Term) -> Poly | None:
        """Apply one rule to a term under a sum."""
        ring, leaves = self.ring, term_leaves(term)
        rules = [rule for rule, needed in self.rules if needed <= leaves]
        for atom in (*[atom for atom, _ in term[0]], term[1]) if self.inverses else ():
            for letter in inverse_letters(ring, atom) if atom.kind is not Kind.SUM else ():
                rules += inverse_rules(ring, letter) + inverse_rules(ring, words.flip(ring, letter))
        for rule in rules:
            ring.spend()
            for pattern, used, values in self._instances(rule, indices, term):
                for result in _matches(ring, pattern, term, used, rule.value, values):
                    return sums.summed(ring, tuple(index for index in indices if index not in used), result)
        return None

    def _instances(
        self, rule: Rule, indices: sums.Indices, term: Term
    ) -> Iterator[tuple[Term, sums.Indices, dict[Atom, Poly]]]:
        """The rule's lead in the term's indices, the summed ones among them that it uses up, and its variables."""
        factors, part = rule.lead
        whole = part if part else factors[0][0] if len(factors) == 1 and factors[0][1] == 1 else UNIT
        own: sums.Indices = ()
        body = monomial(*rule.lead)
        if whole.kind is Kind.SUM and indices:
            own, inner = sums.opened(self.ring, whole, term_leaves(rule.lead))
            body = products.times(self.ring, monomial(factors), inner) if part else inner
        sizes = [sums.size_of(index) for index in own]
        for used in permutations(indices, len(own)):
            if [sums.size_of(index) for index in used] != sizes or not term_leaves(rule.lead).isdisjoint(used):
                continue
            for values in substitution.assignments(self.ring, rule.variables, monomial(*term)):
                if all(value.leaves.isdisjoint(used) for value in values.values()):
                    renaming = {a: single(b) for a, b in zip(own, used, strict=True) if a != b}
                    pattern = substitution.substituted(self.ring, body, values | renaming)
                    if list(pattern.values()) == [1]:
                        yield next(iter(pattern)), used, values


def _symbols_needed(rule: Rule) -> frozenset[Atom]:
    """Those that a term must have for the rule to apply; the length of a sum does not show in its body."""
    factors, part = rule.lead
    bodies = [term_leaves(x.args[1]) if x.kind is Kind.SUM else x.leaves for x in (part, *[x for x, _ in factors])]
    return frozenset(leaf for leaves in bodies for leaf in leaves if leaf.kind is Kind.SYMBOL)


def _outline(atom: Atom) -> tuple[object, ...]:
    return _is_part(atom), atom.depth, {leaf for leaf in atom.leaves if leaf.kind is Kind.SYMBOL}


def _is_part(atom: Atom) -> bool:
    return atom.kind is Kind.WORD or (atom.kind is Kind.SUM and bool(atom.args[1][1]))


def _matches(
    ring: Ring, pattern: Term, term: Term, used: sums.Indices, value: Poly, values: dict[Atom, Poly]
) -> Iterator[Poly]:
    """The term with `value` in the place of the pattern, where nothing else has the indices in `used`."""
    if not divides(pattern[0], term[0]):
        return
    factors, part = merged(term[0], raised(pattern[0], -1)), term[1]

    def free(*atoms: Atom) -> bool:
        return all(atom.leaves.isdisjoint(used) for atom in atoms)

    def filled(*pieces: Poly) -> Poly:
        return products.product(ring, [substitution.substituted(ring, x, values) if x is value else x for x in pieces])

    if not pattern[1] or pattern[1] == part:
        if free(*[atom for atom, _ in factors], *[part] * (not pattern[1])):
            yield filled(products.settled(ring, factors, UNIT if pattern[1] else part), value)
        return
    if pattern[1].kind is not Kind.WORD:
        return
    needle = pattern[1].args[0]
    for word, cyclic, rest in _hosts(ring, factors, part, words.pinch(needle) is not None):
        text = word + word[: len(needle) - 1] if cyclic and len(needle) <= len(word) else word
        for at in range(len(text) - len(needle) + 1):
            if text[at : at + len(needle)] != needle:
                continue
            before, after = word[:at], word[at + len(needle) :]
            around = (word + word)[at + len(needle) : at + len(word)] if cyclic else before + after
            if not free(*around, *[atom for atom, _ in rest], *[part] * cyclic):
                continue
            if cyclic:
                closed = words.trace(ring, filled(value, words.spelt(ring, around)), needle[0].rows)
                yield products.times(ring, products.settled(ring, rest, part), closed)
            else:
                yield filled(products.settled(ring, rest), words.spelt(ring, before), value, words.spelt(ring, after))


def _hosts(ring: Ring, factors: Factors, part: Atom, pinched: bool) -> Iterator[tuple[Word, bool, Factors]]:
    """The words in a term, whether each is read round a circle, and the factors that are left beside it.

    A column times a row may lie across two words: (aᵀ x)(xᵀ b) has x xᵀ in it.
    """
    word = part.args[0] if part.kind is Kind.WORD else ()
    if word:
        yield word, False, factors
    for atom, exponent in factors:
        if atom.kind not in (Kind.FORM, Kind.TRACE) or exponent < 1:
            continue
        rest = merged(factors, ((atom, -1),))
        yield atom.args[0], True, rest
        if not pinched or atom.kind is Kind.TRACE:
            continue
        widths = [word[0].rows, *[letter.columns for letter in word]] if word else []
        gaps = [at for at, width in enumerate(widths) if width == ONE]
        for inserted in (atom.args[0], words.flipped(ring, atom.args[0])):
            for at in gaps:
                yield word[:at] + inserted + word[at:], False, rest
            for other, own in rest:
                if other.kind is Kind.FORM and own >= 1:
                    yield other.args[0] + inserted, True, merged(rest, ((other, -1),))
