"""All rules and provers, gathered from their packages."""

from derive.prover import calculus
from derive.rules import inequalities, optimisation, probability
from derive.rules.context import Prover, Rule
from derive.tree.nodes import Expr

RULES: dict[type[Expr], Rule] = {}
PROVERS: dict[str, tuple[Prover, ...]] = {}
for _package in (calculus, probability, optimisation, inequalities):
    RULES.update(_package.RULES)
    for _kind, _provers in _package.PROVERS.items():
        PROVERS[_kind] = (*PROVERS.get(_kind, ()), *_provers)
