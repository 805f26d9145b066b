"""One member of a family, or one entry of an array, as a variable of its own."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from derive.algebra.normal.polynomial import Stuck
from derive.algebra.trees import operands, same_indices
from derive.tree import nodes as t
from derive.tree.build import add, like, multiply, subtract
from derive.tree.nodes import ONE, Expr, Symbol
from derive.tree.traversal import fresh_indices, fresh_name, map_children, names_in, root_symbol, substitute, walk


def focus(expr: Expr, member: Expr, conditions: Iterable[Expr] = ()) -> tuple[Symbol, Expr, tuple[Expr, ...]]:
    """A fresh symbol, the expression with it in the member's place, and what the conditions say of it."""
    conditions = tuple(conditions)
    assert isinstance(member, t.Index)
    symbol = like(fresh_name(names_in(expr, member, *conditions), "uvsyz"), member)
    focused = _Focus(member, symbol)
    about = [each for condition in conditions for each in focused.instances(condition) if symbol in each.free]
    return symbol, focused.inside(expr), tuple(about)


def subscript_sizes(expr: Expr) -> dict[Symbol, Expr]:
    """The free symbols that are subscripts, each with its range."""
    found: dict[Symbol, Expr] = {}
    for each in walk(expr):
        if isinstance(each, t.Index):
            sizes = each.base.family if isinstance(each.base, Symbol) and each.base.family else each.base.shape.axes
            pairs = zip(each.indices, sizes, strict=True)
            found.update((index, size) for index, size in pairs if isinstance(index, Symbol) and index in expr.free)
    return found


class _Focus:
    def __init__(self, member: t.Index, symbol: Symbol) -> None:
        self.member, self.symbol, self.root = member, symbol, root_symbol(member)
        self.is_entry = not (isinstance(member.base, Symbol) and member.base.family)

    def same(self, other: t.Index) -> Expr:
        return same_indices(other.indices, self.member.indices)

    def siblings(self, expr: Expr) -> list[t.Index]:
        """The other members that occur outside any inner sum over their subscripts."""
        if self.root not in expr.free or expr == self.member:
            return []
        if isinstance(expr, t.Index) and expr.base == self.member.base:
            return [expr]
        found = [each for part in operands(expr) for each in self.siblings(part) if each.free.isdisjoint(expr.binds)]
        return list(dict.fromkeys(found))

    def inside(self, expr: Expr, settled: dict[Expr, Expr] | None = None) -> Expr:
        """`settled` has the members that are known to be the one in focus, or known not to be."""
        settled = settled or {}
        if self.root not in expr.free:
            return expr
        if expr == self.member or expr in settled:
            return settled.get(expr, self.symbol)
        if isinstance(expr, t.Named):
            return self.inside(expr.body, settled)
        if isinstance(expr, t.Index) and expr.base == self.member.base:
            return add(expr, multiply(self.same(expr), subtract(self.symbol, expr)))
        if expr == self.member.base and self.is_entry:
            indices = fresh_indices(len(expr.shape.axes), expr, self.member, self.symbol)
            table = t.Tabulate(indices, expr.shape.axes, self.inside(t.Index(expr, indices)))
            return t.Transpose(table) if expr.shape.is_row else table
        if isinstance(expr, Symbol) or (self.is_entry and isinstance(expr, t.Index) and expr.base == self.root):
            return self.other_member(expr)
        if isinstance(expr, t.Reduce):
            return self.reduction(expr, settled)
        if any(symbol in self.member.free for symbol in expr.binds) or isinstance(expr, t.Derivative):
            raise Stuck("the member's index is bound inside")
        return map_children(expr, lambda child: self.inside(child, settled))

    def other_member(self, expr: Expr) -> Expr:
        """μⱼ, when an entry of μₖ is in focus."""
        base = self.member.base
        if not (isinstance(expr, t.Index) and isinstance(base, t.Index)):
            raise Stuck("a whole family")
        same = _Focus(base, self.symbol).same(expr)
        return add(expr, multiply(same, subtract(self.inside(base), base)))

    def reduction(self, expr: t.Reduce, settled: dict[Expr, Expr]) -> Expr:
        if expr.index.name in names_in(self.member, *settled):
            (index,) = fresh_indices(1, expr, self.member, self.symbol, *settled)
            expr = replace(expr, index=index, body=substitute(expr.body, {expr.index: index}))
        moving = [each for each in self.siblings(expr.body) if expr.index in each.free]
        if len(moving) != 1 or expr.operation not in ("sum", "product"):
            return replace(expr, body=self.inside(expr.body, settled))
        same = self.same(moving[0])
        hit, miss = (self.inside(expr.body, settled | {moving[0]: value}) for value in (self.symbol, moving[0]))
        if expr.operation == "sum":
            return replace(expr, body=add(multiply(same, hit), multiply(subtract(ONE, same), miss)))
        return replace(expr, body=multiply(t.Power(hit, same), t.Power(miss, subtract(ONE, same))))

    def instances(self, condition: Expr) -> list[Expr]:
        """The condition where it speaks of the member in focus."""
        if self.root not in condition.free:
            return []
        inner, binders = condition, []
        while isinstance(inner, t.ForAll):
            binders.append(inner)
            inner = inner.condition
        indices = [each.index for each in binders]
        for sibling in self.siblings(inner):
            pairs = zip(sibling.indices, self.member.indices, strict=True)
            values = {a: b for a, b in pairs if isinstance(a, Symbol) and a in indices}
            sizes = self.member.base.shape.axes if self.is_entry else getattr(self.root, "family", ())
            whole = all(each.lower == ONE and each.upper in sizes for each in binders if each.index in values)
            if whole and values and substitute(sibling, values) == self.member:
                inner, binders = substitute(inner, values), [each for each in binders if each.index not in values]
                break
        if self.is_entry:
            inner = self.at_entry(inner)
        result = self.inside(inner)
        for binder in reversed(binders):
            result = replace(binder, condition=result)
        return [result]

    def at_entry(self, condition: Expr) -> Expr:
        """v > 0 says that vⱼ > 0."""
        array = self.member.base
        match condition:
            case t.Relation("<" | "<=" | ">" | ">=", left, right) if array in (left, right):
                other = right if left == array else left
                if other.shape.is_scalar and self.root not in other.free:
                    return map_children(condition, lambda side: self.member if side == array else side)
            case t.Belongs(value, "integers") | t.OneOf(value) if value == array:
                return replace(condition, value=self.member)
        return condition
