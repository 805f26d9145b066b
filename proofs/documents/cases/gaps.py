"""What a case, as the reader took it, lacks of what the step means."""

import re
from collections.abc import Iterator, Sequence

from derive.printer import latex
from derive.tree import nodes as t
from derive.tree.problem import Problem
from derive.tree.traversal import contains, root_symbol, walk
from proofs.documents.argument.drafts import Doubt, Draft
from proofs.documents.context.densities import densities_in
from proofs.documents.context.scope import Fact
from proofs.documents.context.terms import tokens_of


def vacuity(problem: Problem) -> Doubt | None:
    """A derivative or an expectation that sees nothing would pass any slip."""
    claim = problem.claims[0]
    if problem.question or len(problem.claims) > 1:
        return Doubt("this is not one step")
    nodes = [node for side in (claim.left, claim.right) for node in walk(side)]
    derivatives = [node for node in nodes if isinstance(node, t.Derivative)]
    blind = [node for node in derivatives if (root := root_symbol(node.variable)) and root not in node.body.free]
    for node in blind:
        is_unexplained = isinstance(node.body, t.Symbol | t.Index | t.Call) or len(blind) == len(derivatives)
        if is_unexplained and claim.right != t.ZERO:
            body, variable = shortened(latex(node.body)), latex(node.variable)
            return Doubt(f"nothing says how {body} depends on {variable}", f"{body} := …")
    if any(isinstance(node, t.Limit) and node.variable not in node.body.free for node in nodes):
        return Doubt("nothing says how this depends on the variable of the limit")
    laws = [node for node in nodes if isinstance(node, t.Law)]
    if laws and not any(law.model for law in laws):
        return Doubt("nothing says which variables are random", r"x \sim \mathcal{N}(0, 1)")
    if claim.variables and all(
        variable.free.isdisjoint(claim.left.free | claim.right.free) for variable in claim.variables
    ):
        return Doubt("it is unclear which variable the constant is free of", "varying w")
    return None


def takes_density_for_product(problem: Problem, claim: str, draft: Draft) -> bool:
    heads = {
        each.head.base
        for each in densities_in(tokens_of(claim), draft.lexicon)
        if not any(fact.is_hypothesis for fact in draft.view.about(each.head))
    }
    return any(symbol.name in heads for symbol in problem.claims[0].left.free | problem.claims[0].right.free)


def loose_ends(problem: Problem, facts: Sequence[Fact]) -> Iterator[Doubt]:
    claim = problem.claims[0]
    defined = {
        fact.subject.base: fact
        for fact in facts
        if fact.kind == "definition" and fact.parameters is None and not fact.subject.is_derived
    }
    for symbol in sorted(claim.left.free | claim.right.free, key=repr):
        fact = defined.get(plain_name(symbol))
        if fact and symbol.axes + symbol.family and fact.subject.bold == (plain_name(symbol) != symbol.name):
            yield Doubt(f"{fact.subject.latex} is defined, but not with these indices", f"{symbol.name}_i := …")
    for one, other in ((claim.left, claim.right), (claim.right, claim.left)):
        unseen = other.free - one.free if contains(one, t.Law) and not contains(other, t.Law) else ()
        if unseen and (
            contains(one, t.Density) or claim.kind == "distributed" or any(r"\mid" in fact.latex for fact in facts)
        ):
            name = min(each.name for each in unseen)
            yield Doubt(f"the model that was read does not involve {name}", rf"{name} \sim …")
    limits = [node for node in walk(claim.left) if isinstance(node, t.Limit) and node.integer]
    if any(limit.variable in _sizes(limit.body) for limit in limits):
        yield Doubt("it is a limit in the amount of data")


def _sizes(expr: t.Expr) -> set[t.Expr]:
    return {size for symbol in expr.free for size in (*symbol.axes, *symbol.family)}


def plain_name(symbol: t.Symbol) -> str:
    """As `Name.base` spells it."""
    name = re.sub(r"\\(?:mathbf|boldsymbol|mathrm)\{([^{}]*)\}", r"\1", symbol.name)
    return re.sub(r"(?<=[_^])\{([^{}]*)\}", r"\1", name)


def shortened(text: str) -> str:
    return text if len(text) <= 60 else text[:59] + "…"
