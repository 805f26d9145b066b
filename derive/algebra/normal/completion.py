"""Consequences of the equations between words: a bounded non-commutative Buchberger algorithm.

Where two rules overlap, the word that contains both can be rewritten in two ways, and the results are equal. That is
how Woodbury's and the push-through identity follow from M M⁻¹ = I.
"""

from __future__ import annotations

from collections.abc import Iterator
from heapq import heappop, heappush
from itertools import count

from derive.algebra.normal import definiteness, denominators, inverses, products, relations, words
from derive.algebra.normal.polynomial import Kind, Poly, all_atoms, monomial
from derive.algebra.normal.relations import Rewriter, Rule
from derive.algebra.normal.ring import Ring

_CHECKPOINTS, _LONGEST_WORD = (2, 4, 8, 14, 24, 40), 9
"""After how many new rules the target is tried."""


def rewriters(ring: Ring, target: Poly) -> Iterator[Rewriter]:
    """Ever stronger rewriters for the words in `target`."""
    stated = [rule for rule, _ in relations.rewriter(ring).rules]
    letters = [each for each in all_atoms(target) if each.kind is Kind.INVERSE]
    letters = list({each: None for letter in letters for each in (letter, words.flip(ring, letter))})
    seeds = [rule for letter in letters for rule in relations.inverse_rules(ring, letter)]
    seeds += [rule for rule in stated if not monomial(*rule.lead).leaves.isdisjoint(target.leaves)]
    queue: list[tuple[int, int, Poly]] = []
    rules: list[Rule] = []
    found: list[Rule] = []
    ticket = count()

    def admit(rule: Rule) -> None:
        if rule.variables or rule.lead[0] or not rule.lead[1] or rule.lead[1].kind is not Kind.WORD:
            return
        rules.append(rule)
        for length, difference in _consequences(ring, rule, rules):
            if length <= _LONGEST_WORD:
                heappush(queue, (length, next(ticket), difference))

    for seed in seeds:
        admit(seed)
    rewriter = relations.rewriter(ring)
    while queue and len(found) < _CHECKPOINTS[-1]:
        equation = denominators.cancelled(ring, rewriter.rewritten(heappop(queue)[2]))
        rule = relations.rule_of(ring, (), equation)
        if rule is None or len(equation) > 12:
            continue
        found.append(Rule((), rule.lead, denominators.cancelled(ring, rule.value)))
        admit(found[-1])
        rewriter = Rewriter(ring, stated + found)
        if len(found) in _CHECKPOINTS:
            yield rewriter
    if found and len(found) not in _CHECKPOINTS:
        yield rewriter


def _consequences(ring: Ring, rule: Rule, rules: list[Rule]) -> Iterator[tuple[int, Poly]]:
    """Differences that are 0, each with the length of the word that it comes from."""
    word, equation = rule.lead[1].args[0], monomial(*rule.lead) - rule.value
    for end in (0, -1):
        if definiteness.is_invertible_letter(ring, word[end]):
            undoing = inverses.inverse(ring, words.of_letter(ring, word[end]), word[end].rows)
            if words.as_letter(undoing) is not None:
                yield len(word), products.product(ring, (equation, undoing) if end else (undoing, equation))
    for other in rules:
        for left, right in ((rule, other), (other, rule)):
            first, second = left.lead[1].args[0], right.lead[1].args[0]
            for shared in range(1, min(len(first), len(second))):
                if first[-shared:] == second[:shared]:
                    one = products.times(ring, left.value, words.spelt(ring, second[shared:]))
                    two = products.times(ring, words.spelt(ring, first[:-shared]), right.value)
                    yield len(first) + len(second) - shared, one - two
        longer = other.lead[1].args[0]
        if other is not rule and any(longer[at : at + len(word)] == word for at in range(len(longer))):
            yield len(longer), _from_inside(ring, other, rule)


def _from_inside(ring: Ring, outer: Rule, inner: Rule) -> Poly:
    return Rewriter(ring, [inner], inverses=False).rewritten(monomial(*outer.lead)) - outer.value
