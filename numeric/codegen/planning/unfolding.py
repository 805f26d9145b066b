"""From ordered terms to steps: equal work is done once, and work on rows goes into loops over blocks."""

from collections.abc import Sequence

from numeric.codegen.planning.steps import (
    IN_BLOCK,
    REDUCTIONS,
    Kind,
    Setting,
    Step,
    is_blocked,
    is_host,
    reindexed,
    stored,
    with_leaves,
)
from numeric.codegen.terms.core import ZERO, Axis, Input, Term, fresh_axis, rename, standard_axes, substitute, walk
from numeric.codegen.terms.operations import ELEMENTWISE, OPERATIONS


def _bare(term: Term) -> Term:
    return _bare(term.args[0]) if term.op == "hold" else term


class Unfolding:
    """Makes each operation a step. `refer` gives what stands for a term in later steps."""

    def __init__(self, setting: Setting) -> None:
        self.setting = setting
        self.steps: dict[str, Step] = {}
        """By a provisional name, each after those that it needs."""
        self.wanted: dict[str, str] = {}
        """The user's own names for steps."""
        self.sides: dict[str, tuple[Term, Term]] = {}
        """Of each branch."""
        self._known: dict[Term, Step] = {}
        self._alike: dict[tuple[tuple[Axis, ...], Term], Step] = {}
        self.sparse = set(setting.sparse)

    def refer(self, term: Term, dense: bool = True) -> Term:
        term = _bare(term)
        if is_host(term, self.setting.sizes):
            return term
        block = next((axis for axis in term.indices if axis.number == IN_BLOCK), None)
        if block:
            return self._block_of(term, block)
        view = stored(term.data.name, *term.indices) if term.op == "input" else self._stored(term)
        return self._stored(Term("dense", (view,))) if dense and view.data in self.sparse else view

    def _block_of(self, term: Term, block: Axis) -> Term:
        whole = fresh_axis(block.size, term.axes)
        view = self.refer(rename(term, {block: whole}))
        return self._stored(Term("rows", (reindexed(view, {whole: block}),)))

    def _stored(self, term: Term) -> Term:
        if term.indices and (len(set(term.indices)) < len(term.indices) or _overlaps(term)):
            apart: list[Axis] = []
            for axis in term.indices:
                apart.append(fresh_axis(axis.size, (*term.axes, *apart)))
            view = self._stored(Term(term.op, term.args, term.data, term.bound, tuple(apart)))
            return reindexed(view, dict(zip(apart, term.indices, strict=True)))
        names = standard_axes(term)
        if term.op in ("rows", "dense"):
            standard = Term(term.op, (reindexed(term.args[0], names),))
        else:
            standard = rename(term, names)
        if standard not in self._known:
            step = self._known[standard] = self._step(standard)
            self.steps[step.name] = step
            if standard in self.setting.user_names:
                self.wanted[step.name] = self.setting.user_names[standard]
        step, back = self._known[standard], {new: old for old, new in names.items()}
        if step.kind == "fill":
            back[step.axes[0]] = back[self._row_axis(standard.axes)]
        return stored(step.name, *(back[axis] for axis in step.axes))

    def _row_axis(self, axes: Sequence[Axis]) -> Axis:
        return next((axis for axis in axes if axis.size == self.setting.rows), None)  # type: ignore[return-value]

    def _step(self, term: Term) -> Step:
        axes = self._in_order(term)
        if term.op in ("rows", "dense"):
            return self._new(axes, term)
        if source := self._sparse_source(term):
            entries = Term("nonzeros", (with_leaves(term, lambda leaf: self.refer(leaf, dense=False)), source))
            self.sparse.add((step := self._new(source.axes, entries)).name)
            return step
        if self._deserves_a_loop(term):
            if row := self._row_axis(term.axes):
                block = Axis(row.size, IN_BLOCK)
                others = tuple(axis for axis in axes if axis != row)
                return self._new((block, *others), self.refer(rename(term, {row: block})), "fill")
            row = self._row_axis(term.bound)
            block = Axis(row.size, IN_BLOCK)
            args = tuple(self.refer(rename(arg, {row: block})) for arg in term.args)
            return self._new(
                axes, Term(term.op, args, bound=tuple(block if a == row else a for a in term.bound)), "total"
            )
        if term.op in ("where", "piecewise") and (branch := self._branch(term, axes)):
            return branch
        keeps_sparse = term.op == "sum" or (term.op == "contract" and _is_matrix_product(term))
        args = tuple(self.refer(arg, dense=not keeps_sparse) for arg in term.args)
        # Terms that differ only in their brackets come to the same operation on the same steps.
        step = self._new(axes, Term(term.op, args, term.data, term.bound, term.indices))
        return self._alike.setdefault((axes, step.term), step)

    def _new(self, axes: tuple[Axis, ...], term: Term, kind: Kind = "plain") -> Step:
        return Step(f"#{len(self.steps)}", axes, term, kind)

    def _in_order(self, term: Term) -> tuple[Axis, ...]:
        """A block's rows come last, so that the innermost loop is the long one."""
        batch = [axis for axis in term.axes if axis not in term.indices]
        batch.sort(key=lambda axis: (axis.number == IN_BLOCK, self.setting.rank.get(axis.size, 0.5)))
        return (*batch, *term.indices)

    def _deserves_a_loop(self, term: Term) -> bool:
        """A product of arguments as they stand is best left to BLAS, whole, unless compiled loops can share a pass."""
        if is_blocked(term.axes) or not term.args or (term.indices and self._row_axis(term.indices)):
            return False
        over_rows = self._row_axis(term.axes) or (term.op in (*REDUCTIONS, "contract") and self._row_axis(term.bound))
        if self.setting.compiled and term.op == "contract" and not self._row_axis(term.axes):
            return bool(over_rows)
        return bool(over_rows) and any(_bare(arg).args and self._row_axis(arg.axes) for arg in term.args)

    def _sparse_source(self, term: Term) -> Term | None:
        """The sparse argument of which the term is a function that keeps zeros."""
        leaves = [each for each in walk(term) if each.op not in ELEMENTWISE]
        if len(leaves) != 1 or leaves[0].op != "input" or leaves[0].data.name not in self.sparse:
            return None
        return self.refer(leaves[0], dense=False) if substitute(term, {leaves[0]: ZERO}) == ZERO else None

    def _branch(self, term: Term, axes: tuple[Axis, ...]) -> Step | None:
        condition, *sides = term.args
        if self.setting.branch_from is None or is_host(condition, self.setting.sizes):
            return None
        tested = {_bare(arg) for each in walk(condition) if each.op in ("<", "<=", "==") for arg in each.args}
        tested = {_bare(each.args[0]) if each.op == "mul" and each.data[1] == (1,) else each for each in tested}

        def inner(each: Term) -> bool:
            return each.op in ELEMENTWISE and each not in tested and len(each.axes) in (0, len(term.axes))

        parts = [[each for each in walk(side, into=inner) if not each.is_constant] for side in sides]
        costs = [max(map(_cost, filter(inner, side)), default=0) for side in parts]
        if term.op == "where" and max(costs) < self.setting.branch_from:
            return None
        if term.op == "where" and costs[0] < self.setting.branch_from:  # only the first side is ever skipped
            condition, sides = Term("not", (condition,)), sides[::-1]
        views = {leaf: self.refer(leaf) for side in parts for leaf in side if not inner(leaf)}
        step = self._new(axes, Term("branch", (self.refer(condition), *dict.fromkeys(views.values()))))
        holders = {leaf: Term("input", data=Input(repr(view), leaf.bounds)) for leaf, view in views.items()}
        self.sides[step.name] = substitute(sides[0], holders), substitute(sides[1], holders)
        return step


def _cost(term: Term) -> int:
    if term.op in OPERATIONS:
        return OPERATIONS[term.op].cost
    return OPERATIONS["sqrt"].cost if any(power < 0 or power % 1 for _, power in term.factors) else 1


def _overlaps(term: Term) -> bool:
    """An entry of a matrix is picked by an axis over which there are many such matrices."""
    return any(axis in term.indices and axis not in term.bound for arg in term.args for axis in arg.axes)


def _is_matrix_product(term: Term) -> bool:
    left, right = term.args
    return (
        len(term.bound) == 1
        and set(left.axes) & set(right.axes) == set(term.bound)
        and max(len(left.axes), len(right.axes)) == 2
    )
