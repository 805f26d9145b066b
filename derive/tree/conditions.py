"""Taking facts apart into plain conditions and their quantifiers."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from derive.tree import nodes as t
from derive.tree.nodes import Expr

Quantifiers = tuple[t.ForAll, ...]


def conjuncts(facts: Iterable[Expr]) -> Iterator[Expr]:
    for fact in facts:
        if isinstance(fact, t.Logic) and fact.operator == "and":
            yield from conjuncts(fact.operands)
        elif isinstance(fact, t.ForAll):
            yield from (replace(fact, condition=each) for each in conjuncts([fact.condition]))
        else:
            yield fact


def unquantified(fact: Expr) -> tuple[Quantifiers, Expr]:
    quantifiers = []
    while isinstance(fact, t.ForAll):
        quantifiers.append(fact)
        fact = fact.condition
    return tuple(quantifiers), fact
