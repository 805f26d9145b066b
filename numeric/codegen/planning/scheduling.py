"""From ordered terms to a plan: equal work is done once, and work on rows is gathered into passes over blocks."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache

from numeric.codegen.lowering.signature import Result
from numeric.codegen.names import Names
from numeric.codegen.planning.steps import (
    IN_BLOCK,
    REDUCTIONS,
    Branch,
    Plan,
    Stage,
    Step,
    is_blocked,
    references,
    stored,
    with_leaves,
)
from numeric.codegen.terms.core import ZERO, Axis, Input, Term, fresh_axis, rename, standard_axes, substitute, walk
from numeric.codegen.terms.operations import ELEMENTWISE, OPERATIONS

_LONGEST_EXPRESSION = 11
"""In operands and operations. Anything longer is given a name."""

_ON_NUMBERS = {op for op in ELEMENTWISE if op not in OPERATIONS or OPERATIONS[op].spelling("python")} | {"input"}
_NOUNS = {
    "add": "combination", "mul": "product", "contract": "product", "sum": "total", "rows": "block", "gather": "picked",
    "logdet": "log_det", "detsign": "det_sign", "delta": "identity", "position": "index", "nonzeros": "entries",
    **dict.fromkeys(("solve", "cholesky_solve"), "solution"), "forward": "whitened",
}  # fmt: skip


@dataclass(frozen=True)
class Setting:
    taken: Collection[str] = ()
    sizes: Collection[str] = ()
    """The inputs that are plain integers."""
    rank: Mapping[Term, float] = field(default_factory=dict)
    """Arrays have their axes in the order of their sizes' ranks."""
    rows: Term | None = None
    """The size to take in blocks."""
    compiled: bool = False
    branch_from: int | None = None
    """A selection's sides become functions of their own if they hold an operation that costs this much."""
    sparse: Collection[str] = ()
    user_names: Mapping[Term, str] = field(default_factory=dict)


def is_host(term: Term, sizes: Collection[str]) -> bool:
    """A plain Python number: made of constants and sizes only."""
    if not term.ops <= _ON_NUMBERS:
        return False
    return all(each.data.name in sizes for each in walk(term) if each.op == "input")


def schedule(results: Sequence[Result], setting: Setting) -> Plan:
    return _Scheduler(setting).plan(results)


def _bare(term: Term) -> Term:
    return _bare(term.args[0]) if term.op == "hold" else term


class _Scheduler:
    def __init__(self, setting: Setting) -> None:
        self.setting = setting
        self.steps: dict[str, Step] = {}
        """By a provisional name, each after those that it needs. At first every operation is a step."""
        self.known: dict[Term, Step] = {}
        self.wanted: dict[str, str] = {}
        self.sides: dict[str, tuple[Term, Term]] = {}
        self.sparse = set(setting.sparse)

    # Making steps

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
        return self._stored(Term("rows", (_reindexed(view, {whole: block}),)))

    def _stored(self, term: Term) -> Term:
        if term.indices and (len(set(term.indices)) < len(term.indices) or _overlaps(term)):
            apart: list[Axis] = []
            for axis in term.indices:
                apart.append(fresh_axis(axis.size, (*term.axes, *apart)))
            view = self._stored(Term(term.op, term.args, term.data, term.bound, tuple(apart)))
            return _reindexed(view, dict(zip(apart, term.indices, strict=True)))
        names = standard_axes(term)
        if term.op in ("rows", "dense"):
            standard = Term(term.op, (_reindexed(term.args[0], names),))
        else:
            standard = rename(term, names)
        if standard not in self.known:
            step = self.known[standard] = self._step(standard)
            self.steps[step.name] = step
            if standard in self.setting.user_names:
                self.wanted[step.name] = self.setting.user_names[standard]
        step, back = self.known[standard], {new: old for old, new in names.items()}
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
        return self._new(axes, Term(term.op, args, term.data, term.bound, term.indices))

    def _new(self, axes: tuple[Axis, ...], term: Term, kind: str = "plain") -> Step:
        return Step(f"#{len(self.steps)}", axes, term, kind)  # type: ignore[arg-type]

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

    # Tidying them

    def plan(self, results: Sequence[Result]) -> Plan:
        outputs = [Step(result.name, result.axes, self.refer(result.term)) for result in results]
        for output in outputs:
            if output.term.op == "stored":
                self.wanted.setdefault(output.term.data, output.name)
        self._inline(outputs)
        names, final = Names(self.setting.taken), dict[str, str]()
        for step in sorted(self.steps.values(), key=lambda step: step.name not in self.wanted):
            final[step.name] = names.new(self.wanted.get(step.name) or self._noun(step.term, final))

        def named(term: Term) -> Term:
            return with_leaves(
                term, lambda x: stored(final[x.data], *x.indices) if x.op == "stored" and x.data in final else x
            )

        nodes: dict[str, Step | Branch] = {}
        for group in self._groups():
            first = group[0]
            if first.term.op != "branch":
                nodes[final[first.name]] = replace(first, name=final[first.name], term=named(first.term))
                continue
            views = {repr(view): view for step in group for view in step.term.args[1:]}
            formal = Names()
            parameters = {
                key: formal.new(named(view).data if view.op == "stored" else "size") for key, view in views.items()
            }
            inside, outside = [
                self._side([self.sides[step.name][side] for step in group], parameters) for side in (0, 1)
            ]
            made = tuple(final[step.name] for step in group)
            branch = Branch(
                made,
                first.axes,
                named(first.term.args[0]),
                tuple(map(named, views.values())),
                tuple(parameters.values()),
                inside,
                outside,
            )
            nodes |= dict.fromkeys(made, branch)
        outputs = [replace(output, term=named(output.term)) for output in outputs]
        sparse = frozenset(final.get(name, name) for name in self.sparse)
        return Plan(_stages(nodes, outputs, self.setting.rows), tuple(outputs), sparse)

    def _inline(self, outputs: list[Step]) -> None:
        """A short expression that is used once goes where it is used, and so does any change of sign."""
        uses = Counter(name for step in (*self.steps.values(), *outputs) for name in _mentions(step.term))
        for name, step in self.steps.items():
            if step.term.op not in (*ELEMENTWISE, *REDUCTIONS, "stored"):
                continue
            term, extent = step.term, {*step.term.axes, *step.term.bound}
            for view in [each for each in walk(term) if each.op == "stored" and each.data in self.steps]:
                used = self.steps[view.data]
                if used.kind != "plain" or used.term.op not in ELEMENTWISE or used.name in self.wanted:
                    continue
                short = _length(term) + _length(used.term) <= _LONGEST_EXPRESSION
                negation = term.op == "add" and (-used.term).op == "stored"
                if negation or (short and uses[used.name] == 1 and set(view.axes) == extent):
                    term = _replaced(term, view, _reindexed(used.term, dict(zip(used.axes, view.indices, strict=True))))
            self.steps[name] = replace(step, term=term)
        needed = set(references(*(output.term for output in outputs)))
        for step in reversed(self.steps.values()):
            needed.update(references(step.term) if step.name in needed else ())
        self.steps = {name: step for name, step in self.steps.items() if name in needed}

    def _noun(self, term: Term, final: dict[str, str]) -> str:
        subjects = [final.get(arg.data, arg.data) for arg in term.args if arg.op == "stored"]
        brief = len(subjects) == len(term.args) and all(len(each) < 14 and each[0] != "#" for each in subjects)
        if term.op == "rows" and brief:
            return f"{subjects[0]}_block"
        if term.op == "add" and len(term.args) == 2 and term.args[0].coefficient * term.args[1].coefficient < 0:
            return "difference"
        if term.op == "mul" and any(power < 0 for _, power in term.factors):
            return "ratio"
        if term.op == "mul" and [power for _, power in term.factors] == [2]:
            return "square"
        if term.op == "mul" and brief and term.data == (-1, (1,)):
            return f"minus_{subjects[0]}"
        if term.op == "contract" and term.args[0] == term.args[1]:
            return "sum_of_squares"
        noun = OPERATIONS[term.op].noun if term.op in OPERATIONS else _NOUNS.get(term.op, term.op)
        noun = {"branch": "piece", "stored": "whole"}.get(noun, noun)
        return (
            f"{noun}_{subjects[0]}"
            if brief and len(subjects) == 1 and term.op not in ("add", "mul") and subjects[0] in self.setting.taken
            else noun
        )

    def _groups(self) -> list[list[Step]]:
        """Branches on one condition share their work, unless one needs another."""

        @cache
        def ancestors(name: str) -> frozenset[str]:
            used = [each for each in references(self.steps[name].term) if each in self.steps]
            return frozenset(used).union(*map(ancestors, used))

        def key(step: Step) -> object:
            earlier = frozenset(each for each in ancestors(step.name) if self.steps[each].term.op == "branch")
            return (step.term.args[0], step.axes, earlier) if step.term.op == "branch" else step.name

        groups: dict[object, list[Step]] = {}
        for step in self.steps.values():
            groups.setdefault(key(step), []).append(step)
        return list(groups.values())

    def _side(self, terms: list[Term], parameters: dict[str, str]) -> Plan:
        def named(leaf: Term) -> Term:
            if leaf.op != "input" or leaf.data.name not in parameters:
                return leaf
            return Term("input", data=leaf.data._replace(name=parameters[leaf.data.name]))

        results = [Result("value", (), with_leaves(term, named)) for term in terms]
        return schedule(results, Setting(parameters.values(), branch_from=self.setting.branch_from))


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


def _reindexed(term: Term, axes: Mapping[Axis, Axis]) -> Term:
    return with_leaves(term, lambda leaf: Term(leaf.op, (), leaf.data, (), tuple(axes.get(a, a) for a in leaf.indices)))


def _replaced(term: Term, leaf: Term, value: Term) -> Term:
    return with_leaves(term, lambda each: value if each == leaf else each)


def _mentions(term: Term) -> list[str]:
    return [term.data] if term.op == "stored" else [name for arg in term.args for name in _mentions(arg)]


def _length(term: Term) -> int:
    return 1 + sum(map(_length, term.args)) if not term.is_constant else 1 + bool(term.args)


def _stages(nodes: dict[str, Step | Branch], outputs: list[Step], rows: Term | None) -> tuple[Stage, ...]:
    """A value's level is the number of passes over the rows that must come before it.

    What a block holds is computed again in each pass that needs it, so that memory does not grow with the rows.
    """

    @cache
    def level(name: str) -> int:
        used = [each for each in references(*nodes[name].terms) if each in nodes]
        return max(map(level, used), default=0) + (nodes[name].kind != "plain")

    def is_local(node: Step | Branch) -> bool:
        return node.kind == "plain" and is_blocked(node.axes)

    def collect(names: Iterable[str], follow: Callable[[Step | Branch], bool], found: list[Step | Branch]) -> None:
        for node in (nodes[name] for name in names if name in nodes):
            if node not in found and follow(node):
                collect(references(*node.terms), follow, found)
                found.append(node)

    ordered: list[Step | Branch] = []
    collect(references(*(output.term for output in outputs)), lambda _: True, ordered)
    stages = []
    for turn in range(max((level(node.names[0]) for node in ordered), default=0) + 1):
        due = [node for node in ordered if level(node.names[0]) == turn and not is_local(node)]
        loop: list[Step | Branch] = []
        for node in (node for node in due if node.kind != "plain"):
            collect(references(*node.terms), is_local, loop)
            loop.append(node)
        stages += [Stage(tuple(loop), rows), Stage(tuple(node for node in due if node.kind == "plain"))]
    return tuple(stage for stage in stages if stage.steps)
