"""One member of a family, or one entry of an array, as a variable of its own."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from derive.algebra import focus, split, terms
from derive.algebra.trees import operands
from derive.rules.intervals import plain_conditions
from derive.rules.optimisation.kernel import Masks
from derive.rules.optimisation.summands import Flat, Summand, Weight, wrapped
from derive.rules.trees import pick, replace_nodes
from derive.tree import nodes as t
from derive.tree.build import add
from derive.tree.nodes import ONE, Expr, Symbol
from derive.tree.sizes import same_size
from derive.tree.traversal import root_symbol, substitute


def indices_of(member: Expr) -> tuple[Expr, ...]:
    return (*indices_of(member.base), *member.indices) if isinstance(member, t.Index) else ()


def member_objective(flat: Flat, member: Expr, u: Symbol, conditions: Sequence[Expr]) -> Expr:
    """The terms that depend on the member, with u in its place. The conditions are what is known of u."""
    return add(*(_member_term(summand, member, u, conditions) for summand in flat.summands))


def member_conditions(conditions: Iterable[Expr], member: Expr, u: Symbol) -> tuple[list[Expr], list[Expr]]:
    """What the conditions that treat each member alone say of this one, and all other conditions."""
    own, coupled = [], []
    for condition in conditions:
        about = _instance(condition, member, u)
        if about is None:
            coupled.append(condition)
        else:
            own.append(about)
    return list(plain_conditions(own)), coupled


def focused(expr: Expr, member: Expr, u: Symbol) -> Expr:
    stand_in, result, _ = focus(expr, member)
    return substitute(result, {stand_in: u})


def _root(member: Expr) -> Symbol:
    root = root_symbol(member)
    assert root is not None
    return root


def _sizes(member: Expr) -> tuple[Expr, ...]:
    root = _root(member)
    return (*root.family, *root.shape.axes)[: len(indices_of(member))]


def _only_use(expr: Expr, member: Expr) -> Expr | None:
    """The one member of the same rank through which the root occurs."""
    root, rank = _root(member), len(indices_of(member))
    found, pending = set(), [expr]
    while pending:
        node = pending.pop()
        if root not in node.free:
            continue
        if root_symbol(node) == root and not isinstance(node, t.Power) and len(indices_of(node)) == rank:
            found.add(node)
        elif node == root:
            return None
        else:
            pending.extend(operands(node))
    if len(found) != 1 or root in replace_nodes(expr, {(use := found.pop()): ONE}).free:
        return None
    return None if any(root in index.free for index in indices_of(use)) else use


def _matched(use: Expr, member: Expr, ranges: dict[Symbol, tuple[Expr, Expr]]) -> tuple[dict[Symbol, Expr], list[Expr]]:
    """The use is the member where the indices that run over the whole family have these values, and these hold."""
    values: dict[Symbol, Expr] = {}
    equations: list[Expr] = []
    for index, wanted, size in zip(indices_of(use), indices_of(member), _sizes(member), strict=True):
        runs = (
            isinstance(index, Symbol)
            and index in ranges
            and ranges[index][0] == ONE
            and same_size(ranges[index][1], size)
        )
        if runs and isinstance(index, Symbol) and index not in values:
            values[index] = wanted
        elif index != wanted:
            equations.append(t.Relation("=", index, wanted))
    return values, equations


def _member_term(summand: Summand, member: Expr, u: Symbol, conditions: Sequence[Expr]) -> Expr:
    ranges = {each.index: (each.lower, each.upper) for each in summand.layers if isinstance(each, t.Reduce)}
    use = _only_use(summand.core, member)
    if use is not None:
        values, equations = _matched(use, member, ranges)
        kept = [each for each in summand.layers if not (isinstance(each, t.Reduce) and each.index in values)]
        kept += [Weight(t.Indicator(each)) for each in equations]
        return substitute(wrapped(kept, replace_nodes(summand.core, {use: u})), values)
    masks = Masks(_root(member), summand.expr, member, u, *summand.ctx.facts.conditions)
    core = masks.hide(summand.core)
    # With its equations, what is known of the array could move terms from one entry to another.
    known = [
        each for each in summand.ctx.facts.conditions if _root(member) not in each.free or _instance(each, member, u)
    ]
    facts = masks.facts(summand.ctx.facts.replaced([*known, *conditions]))
    entrywise = focused(add(*(term.expr for term in terms(core, facts))), member, u)
    return wrapped(summand.layers, masks.restore(split(entrywise, [u], facts)[1]))


def _instance(condition: Expr, member: Expr, u: Symbol) -> Expr | None:
    ranges: dict[Symbol, tuple[Expr, Expr]] = {}
    while isinstance(condition, t.ForAll):
        index, inner = condition.index, condition.condition
        if index in member.free:
            index = replace(index, name=index.name + "''")
            inner = substitute(inner, {condition.index: index})
        ranges[index], condition = (condition.lower, condition.upper), inner
    use = _only_use(condition, member)
    if use is None and isinstance(member, t.Index) and member.shape.is_scalar:
        condition = _entry_of(condition, member.indices)
        use = _only_use(condition, member)
    if use is None:
        return None
    values, equations = _matched(use, member, ranges)
    if equations:
        return None
    condition = replace_nodes(condition, {use: u})
    for index, (lower, upper) in reversed(ranges.items()):
        condition = condition if index in values else t.ForAll(index, lower, upper, condition)
    return substitute(condition, values)


def _entry_of(condition: Expr, indices: tuple[Expr, ...]) -> Expr:
    """Of a condition on every entry of an array."""

    def entry(side: Expr) -> Expr:
        return pick(side, *indices) if len(side.shape.axes) == len(indices) else side

    match condition:
        case t.Relation("<=", t.Norm(value, t.INFINITY), radius):
            return t.Relation("<=", t.Apply("abs", (entry(value),)), radius)
        case t.Relation("<" | "<=" as operator, left, right):
            return t.Relation(operator, entry(left), entry(right))
        case t.OneOf(value) | t.Belongs(value, "integers"):
            return replace(condition, value=entry(value))
    return condition
