"""Stages as compiled loops, for Numba. The innermost loop runs over a block's rows, which is what vectorises."""

from collections.abc import Callable, Collection, Sequence
from itertools import groupby

from numeric.codegen.lowering.signature import Signature
from numeric.codegen.names import Names
from numeric.codegen.planning.steps import IN_BLOCK, REDUCTIONS, Plan, Stage, Step, is_blocked, is_host, references
from numeric.codegen.printing.arrays import TOTALS, Arrays
from numeric.codegen.printing.expressions import Expressions, can_spell
from numeric.codegen.printing.source import indented, listed
from numeric.codegen.terms.core import Axis, Term, inputs_of, walk
from numeric.codegen.terms.operations import CONDITIONS, ELEMENTWISE

_FACTORISATIONS = {"cholesky": "_cholesky", "inverse_factor": "_invert_triangle"}
_SOLVES = {"forward": False, "cholesky_solve": True}
_COMPILABLE = frozenset(
    (*ELEMENTWISE, *REDUCTIONS, *_FACTORISATIONS, *_SOLVES, "contract", "rows", "gather", "delta", "position")
)
_UPDATES = {"np.add": "_plus({0}, {1})", "np.multiply": "{0} * ({1})", "np.maximum": "max({0}, {1})"}


def _own_axes(term: Term) -> list[list[Axis]]:
    """For each side of a contraction, the axes that the other side lacks."""
    return [[axis for axis in side.axes if axis not in other.axes] for side, other in (term.args, term.args[::-1])]


def is_compilable(stage: Stage, fixed: Collection[str]) -> bool:
    """Outside a loop over rows, a matrix product of unknown size is left to BLAS."""
    for step in stage.steps:
        (term,) = step.terms
        if term.op not in _COMPILABLE or not can_spell(term, "numba") or (term.indices and is_blocked(step.axes)):
            return False
        unknown = not all(is_host(axis.size, fixed) for axis in (*term.axes, *term.bound))
        if stage.rows is None and term.op == "contract" and all(_own_axes(term)) and unknown:
            return False
    return stage.rows is not None or sum(len(step.axes) > 0 for step in stage.steps) > 2


class Loops:
    """Prints a plan's stages as kernels where they can be compiled, and as NumPy otherwise."""

    def __init__(self, plan: Plan, signature: Signature, arrays: Arrays) -> None:
        self.plan, self.signature, self.arrays = plan, signature, arrays
        self.steps = {step.name: step for step in plan.steps if isinstance(step, Step)}
        self._names = Names([*signature.identifiers, *self.steps])
        self._counters: dict[Axis, str] = {}
        self._locals: set[str] = set()
        self._current: list[Step] = []

    def body(self) -> list[str]:
        fixed, lines = self.signature.fixed, []
        worthwhile = any(stage.rows and is_compilable(stage, fixed) for stage in self.plan.stages)
        self.arrays.sparse = self.plan.sparse
        for stage in self.plan.stages:
            lines += self._call(stage) if worthwhile and is_compilable(stage, fixed) else self.arrays.stage(stage)
        return [*lines, self.arrays.returned(self.plan)]

    def _call(self, stage: Stage) -> list[str]:
        steps = [self.steps[step.names[0]] for step in stage.steps]
        later = {
            *references(*(each.term for each in self.plan.results)),
            *(n for s in self.plan.stages for n in s.needs),
        }
        fills = [step for step in steps if step.kind == "fill"]
        made = [step for step in steps if step.kind != "fill" and step.name in later]
        body = self._kernel(stage, steps, {step.name for step in made})
        sizes = {each.data.name for each in inputs_of(*self._sized(steps))}
        constants = [f"{name} = {value}" for name, value in self.signature.fixed.items() if name in sizes]
        given = [*stage.needs, *(step.name for step in fills), *sorted(sizes.difference(self.signature.fixed))]
        name = self.arrays.source.private(f"{self.signature.name}_{'rows' if stage.rows else 'stage'}")
        results = listed([step.name for step in made])
        summary = "One pass over the rows from `first` up to `last`." if stage.rows else "Work that is done once."
        parameters = ["first: int", "last: int", *given] if stage.rows else given
        self.arrays.source.add_function(
            name, parameters, [*constants, *body, f"return {results}"], summary, "_compiled"
        )
        call = f"{name}({', '.join(given)})"
        if stage.rows:
            combine = listed([TOTALS[step.term.op][1] for step in made])
            extent = self.arrays.size(stage.rows), self.arrays.width(stage)
            call = f"_over_rows({', '.join([name, *extent, combine, *given])})"
        return [
            *(f"{step.name} = {self.arrays.start(step)}" for step in fills),
            f"{results} = {call}" if made else call,
            *(
                f"{step.name} = np.float64({step.name})"
                for step in made
                if not step.axes and step.term.op not in CONDITIONS
            ),
        ]

    @staticmethod
    def _sized(steps: list[Step]) -> list[Term]:
        axes = [axis for step in steps for axis in (*step.axes, *step.term.bound) if axis.number != IN_BLOCK]
        return [*(step.term for step in steps), *(axis.size for axis in axes)]

    def _kernel(self, stage: Stage, steps: list[Step], exported: set[str]) -> list[str]:
        runs = [list(run) for _, run in groupby(steps, key=lambda step: step.axes if _is_fusable(step) else step.name)]
        runs = [piece for run in runs for piece in _without_crossings(run)]
        self._locals, self._current = set(), steps
        for run in (run for run in runs if _is_fusable(run[0])):
            elsewhere = set(references(*(step.term for step in steps if step not in run)))
            self._locals |= {step.name for step in run if step.name not in elsewhere and step.name not in exported}
        buffers = [self._buffer(step) for step in steps if step.name not in self._locals and step.kind != "fill"]
        lines = [line for run in runs for line in self._run(run)]
        if stage.rows:
            lines = [
                "for start in range(first, last, _BLOCK):",
                *indented(["count = min(_BLOCK, last - start)", *lines]),
            ]
        return [*filter(None, buffers), *lines]

    def _buffer(self, step: Step) -> str:
        lengths = ["_STRIDE" if axis.number == IN_BLOCK else self.arrays.size(axis.size) for axis in step.axes]
        shape = listed(lengths)
        if step.kind == "total":
            return f"{step.name} = {self.arrays.start(step)}"
        if not step.axes or self._is_read_in_place(step):
            return ""
        if is_blocked(step.axes) and len(step.axes) > 1 and step.term.op not in CONDITIONS:
            return f"{step.name} = _buffer({shape}, {' * '.join(f'({x})' if ' ' in x else x for x in lengths)})"
        return f"{step.name} = np.empty({shape}{', np.bool_' * (step.term.op in CONDITIONS)})"

    # Addressing

    def _counter(self, axis: Axis) -> str:
        if axis.number != IN_BLOCK and axis not in self._counters:
            self._counters[axis] = self._names.new("kjab"[len(self._counters) % 4])
        return self._counters.get(axis, "row")

    def _entry(self, name: str, axes: Sequence[Axis]) -> str:
        return f"{name}[{', '.join(map(self._counter, axes))}]" if axes and name not in self._locals else name

    def _expression(self, term: Term) -> str:
        self.arrays.source.keep_constants(term)
        return Expressions("numba", self.signature.sizes, lambda view: self._entry(view.data, view.indices)).text(term)

    def _nest(self, axes: Sequence[Axis], lines: list[str]) -> list[str]:
        for axis in reversed(axes):
            length = "count" if axis.number == IN_BLOCK else self.arrays.size(axis.size)
            lines = [f"for {self._counter(axis)} in range({length}):", *indented(lines)]
        return lines

    def _matrix(self, name: str, indices: Sequence[Axis], sides: Sequence[Axis]) -> str:
        """The two-dimensional slice along `sides`."""
        slots = [":" if axis in sides else self._counter(axis) for axis in indices]
        while slots and slots[-1] == ":":
            slots.pop()
        code = f"{name}[{', '.join(slots)}]" if slots else name
        return code if [axis for axis in indices if axis in sides] == list(sides) else f"{code}.T"

    # Steps

    def _run(self, run: list[Step]) -> list[str]:
        step = run[0]
        if _is_fusable(step):
            return self._nest(
                step.axes, [f"{self._entry(each.name, each.axes)} = {self._expression(each.term)}" for each in run]
            )
        if step.kind == "fill":
            assignment = f"{self._entry('partial', step.axes)} = {self._expression(step.term)}".replace(
                "partial[", f"{step.name}[start + ", 1
            )
            return self._nest(step.axes, [assignment])
        return _RULES.get(step.term.op, Loops._reduction)(self, step)

    def _is_read_in_place(self, step: Step) -> bool:
        """A block of one column, or of rows that only meet a vector, is not worth a transposed copy."""
        if step.term.op != "rows" or len(step.term.args[0].indices) == 1:
            return step.term.op == "rows"
        users = [each.term for each in self._current if step.name in references(each.term)]
        is_dot = (term.op == "contract" and not is_blocked(term.bound) and len(term.axes) == 1 for term in users)
        return len(step.axes) == 2 and step.term.args[0].indices == step.axes[::-1] and all(is_dot)

    def _solve(self, step: Step) -> list[str]:
        (lower, vector), sides = step.term.args, step.term.bound
        factor = self._matrix(lower.data, lower.indices, sides)
        return [f"_substitute({factor}, {vector.data}, {step.name}, {_SOLVES[step.term.op]})"]

    def _block(self, step: Step) -> list[str]:
        (whole,) = step.term.args
        if self._is_read_in_place(step):
            return [f"{step.name} = {whole.data}[start : start + count]{'.T' * (len(step.axes) > 1)}"]
        if whole.indices == step.axes[::-1] and len(step.axes) == 2:
            return [f"_transpose_block({whole.data}[start : start + count], {step.name})"]
        place = ", ".join(
            "np.uint64(start + row)" if axis.number == IN_BLOCK else self._counter(axis) for axis in whole.indices
        )
        return self._nest(step.axes, [f"{self._entry(step.name, step.axes)} = {whole.data}[{place}]"])

    def _gather(self, step: Step) -> list[str]:
        (source, place), (axis,) = step.term.args, step.term.bound
        picked = f"{self._counter(axis)} = _place({self._expression(place)}, {self.arrays.size(axis.size)})"
        return self._nest(step.axes, [picked, f"{self._entry(step.name, step.axes)} = {self._expression(source)}"])

    def _factorisation(self, step: Step) -> list[str]:
        (matrix,), sides = step.term.args, step.axes[-2:]
        source = self._matrix(matrix.data, matrix.indices, step.term.bound)
        return self._nest(
            step.axes[:-2], [f"{_FACTORISATIONS[step.term.op]}({source}, {self._matrix(step.name, step.axes, sides)})"]
        )

    def _reduction(self, step: Step) -> list[str]:
        term, target = step.term, self._entry(step.name, step.axes)
        first, combine = TOTALS[term.op]
        value = self._expression(Term("mul", term.args, (1, (1, 1))) if term.op == "contract" else term.args[0])
        # Python's max is the quicker, but can drop a NaN. That of a shift comes back through the exponent.
        update = "np.maximum({0}, {1})" if term.op == "largest" else _UPDATES[combine]
        in_place = any(
            self._is_read_in_place(each) and len(each.axes) > 1
            for each in self._current
            if each.name in references(term)
        )
        if is_blocked(step.axes) and not in_place:
            gathered = self._nest([*term.bound, step.axes[-1]], [f"{target} = {update.format(target, value)}"])
            return self._nest(step.axes[:-1], [*self._nest(step.axes[-1:], [f"{target} = {first}"]), *gathered])
        bound = sorted(term.bound, key=lambda axis: axis.number == IN_BLOCK)
        last = update.format(target, "partial") if step.kind == "total" else "partial"
        gathered = self._nest(bound, [f"partial = {update.format('partial', value)}"])
        return self._nest(step.axes, [f"partial = {first}", *gathered, f"{target} = {last}"])

    def _contraction(self, step: Step) -> list[str]:
        """A matrix product on a block goes to a routine that reuses what it has loaded."""
        term = step.term
        sides = sorted(zip(term.args, _own_axes(term), strict=True), key=lambda side: is_blocked(side[0].axes))
        (left, left_own), (right, right_own) = sides
        if len(term.bound) > 1 or not left_own or not right_own or any(len(x.axes) < len(x.indices) for x in term.args):
            return self._reduction(step)
        (inner,), a, b = term.bound, left_own[-1], right_own[-1]
        if step.kind == "total" and left.indices[-2:] == (a, inner) and right.indices[-2:] == (b, inner):
            helper, flag, pairs = "_add_products", self._is_symmetric(left, right, a, b), [(a, inner), (b, inner)]
        elif b.number == IN_BLOCK and right.indices[-2:] == (inner, b) and step.axes[-2:] == (a, b):
            triangular = left.data in self.steps and self.steps[left.data].term.op in _FACTORISATIONS
            helper, flag, pairs = (
                "_multiply_block",
                triangular and left.indices[-2:] == (a, inner),
                [(a, inner), (inner, b)],
            )
        else:
            return self._reduction(step)
        operands = [
            self._matrix(side.data, side.indices, pair) for side, pair in zip((left, right), pairs, strict=True)
        ]
        call = f"{helper}({', '.join(operands)}, {self._matrix(step.name, step.axes, (a, b))}, count, {flag})"
        return self._nest([axis for axis in step.axes if axis not in (a, b)], [call])

    def _is_symmetric(self, left: Term, right: Term, a: Axis, b: Axis) -> bool:
        """One side is the other, perhaps times weights that do not depend on `a` or `b`."""
        if a.size != b.size:
            return False
        for weighted, plain, own, other in (left, right, a, b), (right, left, b, a):
            step = self.steps[weighted.data]
            names = dict(zip(step.axes, weighted.indices, strict=True))
            factors = [
                (x.data, [names[i] for i in x.indices], p)
                for x, p in step.term.factors
                if own in map(names.get, x.axes)
            ]
            twin = [own if axis == other else axis for axis in plain.indices]
            if factors == [(plain.data, twin, 1)] or (weighted.data, list(weighted.indices)) == (plain.data, twin):
                return True
        return False

    def _constant(self, step: Step) -> list[str]:
        counters = [self._counter(axis) for axis in step.axes]
        value = " == ".join(counters) if step.term.op == "delta" else f"{counters[0]} + 1"
        return self._nest(step.axes, [f"{self._entry(step.name, step.axes)} = {value}"])


def _is_fusable(step: Step) -> bool:
    return step.kind == "plain" and step.term.op in ELEMENTWISE


def _without_crossings(run: list[Step]) -> list[list[Step]]:
    """Steps can share a loop as long as none reads another's result at a different entry."""
    pieces: list[list[Step]] = [[]]
    for step in run:
        made = {each.name for each in pieces[-1]}
        if any(view.op == "stored" and view.data in made and view.indices != step.axes for view in walk(step.term)):
            pieces.append([])
        pieces[-1].append(step)
    return pieces


_RULES: dict[str, Callable[[Loops, Step], list[str]]] = {
    "rows": Loops._block,
    "gather": Loops._gather,
    **dict.fromkeys(_SOLVES, Loops._solve),
    "contract": Loops._contraction,
    **dict.fromkeys(_FACTORISATIONS, Loops._factorisation),
    **dict.fromkeys(("delta", "position"), Loops._constant),
}
