"""Reads a region for each symbol out of the facts. What no region takes is left to equations and to rejection."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from derive.tree import nodes as t
from derive.tree.build import rational_value
from derive.tree.conditions import Quantifiers, unquantified
from derive.tree.nodes import Expr, Symbol
from derive.tree.traversal import root_symbol, unnamed
from derive.tree.variables import is_plain
from numeric.oracle.rules.arrays import indexed_axes
from numeric.oracle.sampling.regions import Bound, Box, Choice, Definite, Determined, Orthonormal, Region


def operator_of(fact: Expr) -> str | None:
    condition = unquantified(fact)[1]
    return condition.operator if isinstance(condition, t.Relation) else None


def relaxed(fact: Expr) -> Expr:
    """The fact with its boundary allowed."""
    match fact:
        case t.ForAll():
            return replace(fact, condition=relaxed(fact.condition))
        case t.Relation("<" | ">" | "succ" as operator, left, right):
            closed: dict[str, t.Comparison] = {"<": "<=", ">": ">=", "succ": "succeq"}
            return t.Relation(closed[operator], left, right)
        case t.Belongs(value, "simplex"):
            total = t.Mul((t.Filled(1, t.ONE, value.shape.rows), value))
            return t.Logic("and", (t.Relation(">=", value, t.ZERO), t.Relation("=", total, t.ONE)))
    return fact


def _covered_axes(target: Expr, ranges: dict[Symbol, tuple[Expr, Expr]]) -> dict[Symbol, int] | None:
    """If the target runs over its whole symbol as the indices run over their ranges, the axis of each index."""
    if isinstance(target, Symbol):
        return {}
    if not isinstance(target, t.Index) or (axes := _covered_axes(target.base, ranges)) is None:
        return None
    root = root_symbol(target)
    assert root is not None
    for axis, index in zip(indexed_axes(target.base), target.indices, strict=False):
        axis += 0 if isinstance(target.base, Symbol) else len(root.family)
        if not isinstance(index, Symbol) or index in axes:
            return None
        if ranges.get(index) != (t.ONE, (*root.family, *root.shape)[axis - 1]):
            return None
        axes[index] = axis
    return axes


def _is_zero(expr: Expr) -> bool:
    return expr == t.ZERO or (isinstance(expr, t.Filled) and not expr.value)


class Reading:
    """`regions` are in an order in which each needs only those before it. `rest` holds the facts that none takes."""

    def __init__(self, symbols: Sequence[Symbol], facts: Sequence[Expr]) -> None:
        self.regions: dict[Symbol, Region] = {symbol: Box(symbol) for symbol in symbols}
        self._needs: dict[Symbol, set[Symbol]] = {symbol: set() for symbol in symbols}
        self._replaced: set[Symbol] = set()
        self.rest = [fact for fact in facts if not self._take(fact)]
        crowded = {
            each for each, box in self.regions.items() if isinstance(box, Box) and box.total and len(box.bounds) > 1
        }
        doubtful = self._replaced | crowded | {symbol for symbol in symbols if self._needs[symbol]}
        self.dropped = [fact for fact in facts if not fact.free.isdisjoint(doubtful) and fact not in self.rest]
        """Facts that a region took, but may fail to meet beside the others."""
        ordered: dict[Symbol, Region] = {}
        while len(ordered) < len(self.regions):
            ordered |= {symbol: self.regions[symbol] for symbol in symbols if self._needs[symbol] <= ordered.keys()}
        self.regions = ordered

    def _take(self, fact: Expr) -> bool:
        quantifiers, condition = unquantified(fact)
        match condition:
            case t.Relation(operator, left, right) if operator != "!=":
                sides = [(left, right, False), (right, left, True)]
                order = list(self.regions)
                sides.sort(key=lambda side: -order.index(root) if (root := root_symbol(side[0])) in order else 0)
                return any(self._take_relation(quantifiers, operator, *side) for side in sides)
            case t.Belongs(value, collection) if isinstance(box := self._whole(value, quantifiers), Box):
                if collection == "integers":
                    box.integer = True
                else:
                    box.bounds.append(Bound((), box.symbol, t.ZERO, upper=False, strict=True))
                    box.total, box.summed = t.ONE, (len(box.symbol.family) + 1,)
                return True
            case t.OneOf(value, options) if isinstance(box := self._whole(value, quantifiers), Box):
                numbers = [rational_value(option) for option in options]
                if set(numbers) == {0, 1}:
                    box.integer = True
                    box.bounds += [Bound((), box.symbol, end, end == t.ONE, strict=False) for end in (t.ZERO, t.ONE)]
                    return True
                return self._swap(Choice(box.symbol, options), quantifiers)
        return False

    def _whole(self, target: Expr, quantifiers: Quantifiers) -> Region | None:
        root = root_symbol(target)
        ranges = {each.index: (each.lower, each.upper) for each in quantifiers}
        return self.regions[root] if root in self.regions and _covered_axes(target, ranges) is not None else None

    def _depend(self, symbol: Symbol, exprs: Iterable[Expr]) -> bool:
        """Records that the symbol needs these, unless that would close a circle."""
        needed = {each for expr in exprs for each in expr.free if each in self.regions}
        reached = set(needed)
        while len(reached) < len(further := reached.union(*(self._needs[each] for each in reached))):
            reached = further
        if symbol not in reached:
            self._needs[symbol] |= needed
        return symbol not in reached

    def _swap(self, region: Region, quantifiers: Quantifiers) -> bool:
        """A region with more structure replaces a box, whose bounds are then met by rejection."""
        old = self.regions[region.symbol]
        if not isinstance(old, Box) or old.total is not None or (old.integer and isinstance(region, Orthonormal)):
            return False
        if any(each.index in expr.free for each in quantifiers for expr in region.needs()):
            return False
        if self._depend(region.symbol, region.needs()):
            self.regions[region.symbol] = region
            if old.bounds or old.integer:
                self._replaced.add(region.symbol)
        return self.regions[region.symbol] is region

    def _take_relation(self, quantifiers: Quantifiers, operator: str, side: Expr, other: Expr, flipped: bool) -> bool:
        if operator == "=":
            return self._take_equation(quantifiers, unnamed(side), other)
        region = self._whole(side, quantifiers)
        if operator in ("succ", "succeq"):
            offset = t.ZERO if _is_zero(other) else other
            if region is None or side.shape != region.symbol.shape or (region.symbol.family and offset != t.ZERO):
                return False
            return self._swap(Definite(region.symbol, operator == "succ", offset, flipped), quantifiers)
        match side:
            case t.Apply("abs", (inner,)) | t.Norm(inner, t.INFINITY) if operator.startswith("<") != flipped:
                ends = ((other, flipped), (t.Neg(other), not flipped))
                return all(self._take_relation(quantifiers, operator, inner, *end) for end in ends)
        box = self.regions.get(root) if is_plain(side) and (root := root_symbol(side)) else None
        if not isinstance(box, Box) or not (other.shape.is_scalar or other.shape == side.shape):
            return False
        if region is not None and not any(each.index in other.free for each in quantifiers) and other.shape.is_scalar:
            quantifiers, side = (), box.symbol
        inputs = [other, *(end for each in quantifiers for end in (each.lower, each.upper))]
        inputs += [each for each in side.free if each != box.symbol]
        bound_indices = {each.index for each in quantifiers}
        if not self._depend(box.symbol, [each for expr in inputs for each in expr.free - bound_indices]):
            return False
        box.bounds.append(Bound(quantifiers, side, other, operator.startswith("<") != flipped, "=" not in operator))
        return True

    def _take_equation(self, quantifiers: Quantifiers, side: Expr, other: Expr) -> bool:
        unit = other == t.ONE or isinstance(other, t.Identity)
        match side:
            case t.Transpose(operand) if operand == other and (region := self._whole(operand, quantifiers)):
                if isinstance(region, Box):
                    region.symmetric = True
                return isinstance(region, Box | Definite)
            case t.Mul((t.Transpose(left), right)) if unit and left == right:
                return self._take_orthonormal(quantifiers, left, rows=False)
            case t.Mul((left, t.Transpose(right))) if unit and left == right:
                return self._take_orthonormal(quantifiers, left, rows=True)
            case t.Norm(vector, t.TWO) | t.Power(t.Norm(vector, t.TWO), t.TWO) if unit and vector.shape.is_vector:
                return self._take_orthonormal(quantifiers, vector, rows=False)
            case t.Reduce("sum"):
                return self._take_total(quantifiers, side, other)
            case Symbol() if side in self.regions and not quantifiers and not side.family:
                return not isinstance(other, t.Transpose) and self._swap(Determined(side, other), ())
        return False

    def _take_orthonormal(self, quantifiers: Quantifiers, target: Expr, rows: bool) -> bool:
        region = self._whole(target, quantifiers)
        if isinstance(region, Orthonormal):
            return region.rows == rows or target.shape.rows == target.shape.columns
        plain = isinstance(region, Box) and not region.bounds and not region.symmetric
        return region is not None and plain and self._swap(Orthonormal(region.symbol, rows), quantifiers)

    def _take_total(self, quantifiers: Quantifiers, side: Expr, total: Expr) -> bool:
        ranges, summed = {each.index: (each.lower, each.upper) for each in quantifiers}, []
        while isinstance(side, t.Reduce) and side.operation == "sum":
            ranges[side.index] = (side.lower, side.upper)
            summed.append(side.index)
            side = side.body
        root, axes = root_symbol(side), _covered_axes(side, ranges)
        box = self.regions.get(root) if root else None
        if not isinstance(box, Box) or axes is None or not axes.keys() >= set(summed) or box.symmetric:
            return False
        over = tuple(sorted(axes[index] for index in summed))
        if box.total is not None:
            return (box.total, box.summed) == (total, over)
        if not total.shape.is_scalar or not total.free.isdisjoint(ranges) or not self._depend(box.symbol, [total]):
            return False
        box.total, box.summed = total, over
        return True
