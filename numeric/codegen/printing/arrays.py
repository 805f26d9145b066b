"""Steps as whole-array statements, in NumPy, JAX or PyTorch."""

from collections.abc import Collection, Sequence
from string import ascii_lowercase

from numeric.codegen.planning.steps import (
    IN_BLOCK,
    REDUCTIONS,
    Branch,
    Plan,
    Stage,
    Step,
    is_blocked,
    is_host,
    references,
)
from numeric.codegen.printing.expressions import LIBRARIES, Expressions
from numeric.codegen.printing.source import Source, indented, listed
from numeric.codegen.terms.core import Axis, Term, multiply, walk
from numeric.codegen.terms.operations import ELEMENTWISE

Order = Sequence[Axis]
_UNIT = -2
"""The number of an axis of length 1 that makes a vector a matrix."""

_MATRIX_FUNCTIONS: dict[str, dict[str, str]] = {
    "cholesky": {"*": "{xp}.linalg.cholesky({0})"},
    "inverse_factor": {"*": "_triangular_inverse({0})"},
    "inverse": {"*": "{xp}.linalg.inv({0})"},
    "solve": {"*": "{xp}.linalg.solve({0}, {1})"},
    "forward": {
        "numpy": "linalg.solve_triangular({0}, {1}, lower=True, check_finite=False)",
        "jax": "linalg.solve_triangular({0}, {1}, lower=True)",
        "torch": "torch.linalg.solve_triangular({0}, {1}[:, None], upper=False)[:, 0]",
    },
    "cholesky_solve": {
        "numpy": "linalg.lapack.dpotrs({0}, {1}, lower=True)[0]",
        "jax": "linalg.cho_solve(({0}, True), {1})",
        "torch": "torch.cholesky_solve({1}[:, None], {0})[:, 0]",
    },
    "logdet": {"*": "{xp}.linalg.slogdet({0})[1]"},
    "detsign": {"*": "{xp}.linalg.slogdet({0})[0]"},
    "eigenvalues": {"*": "{xp}.linalg.eigvalsh({0})"},
    "eigenvectors": {"*": "{xp}.linalg.eigh({0})[1]"},
    "matrix_power": {"*": "{xp}.linalg.matrix_power({0}, {power})"},
}

_REDUCERS = {
    "sum": {"*": "{0}.sum({axis})"},
    "product": {"*": "{0}.prod({axis})"},
    "largest": {"*": "{0}.max({axis})", "torch": "{0}.amax({axis})"},
    "shift": {"*": "_shift({0}.max({axis}))", "torch": "_shift({0}.amax({axis}))"},
}

TOTALS = {"sum": ("0.0", "np.add"), "contract": ("0.0", "np.add"), "product": ("1.0", "np.multiply")}
TOTALS |= {"largest": ("-math.inf", "np.maximum"), "shift": ("-1e308", "np.maximum")}
"""How a reduction over the rows starts, and how the results of two blocks combine."""


class Arrays:
    def __init__(
        self, target: str, sizes: Collection[str], source: Source, compiled_sparse: bool = False, widens: bool = False
    ) -> None:
        self.target, self.sizes, self.source, self.xp = target, sizes, source, LIBRARIES[target]
        self.compiled_sparse, self.widens = compiled_sparse, widens
        self.sparse: Collection[str] = ()

    # Addressing

    def size(self, size: Term) -> str:
        return Expressions(self.target, self.sizes, str, integers=True).text(size)

    def shape(self, axes: Order) -> str:
        return listed(["rows.stop - rows.start" if axis.number == IN_BLOCK else self.size(axis.size) for axis in axes])

    def arranged(self, code: str, has: Order, order: Order, padded: bool = False) -> str:
        """An array whose axes are `has`, with its axes as in `order` and ready to broadcast along the others."""
        present = [axis for axis in order if axis in has]
        if len(present) < len(has):
            code = self._einsum([(code, has)], present)
        elif list(has) != present:
            places = [has.index(axis) for axis in present]
            if places[:-2] == list(range(len(places) - 2)):
                code += ".T" if len(places) == 2 else ".mT"
            else:
                code += f".{'permute' if self.target == 'torch' else 'transpose'}({', '.join(map(str, places))})"
        slots = [":" if axis in has else "None" for axis in order][
            0 if padded or not has else order.index(present[0]) :
        ]
        while slots and slots[-1] == ":":
            slots.pop()
        return f"{code}[{', '.join(slots)}]" if slots and (has or padded) else code

    def view(self, term: Term, order: Order, padded: bool = False) -> str:
        return self.arranged(term.data, term.indices, order, padded)

    def expressions(self, order: Order) -> Expressions:
        return Expressions(self.target, self.sizes, lambda operand: self.view(operand, order), widens=self.widens)

    def full(self, term: Term, order: Order) -> str:
        """With every axis of `order` at its full length."""
        code = self.expressions(order).array(term)
        if set(order) == set(term.axes):
            return code.enclosed
        return f"{self.xp}.broadcast_to({code.text}, {self.shape(order)})"

    def _einsum(self, operands: list[tuple[str, Order]], result: Order) -> str:
        letters = dict(zip(dict.fromkeys(axis for _, axes in operands for axis in axes), ascii_lowercase, strict=False))
        *inputs, output = (
            "".join(letters[axis] for axis in axes) for axes in (*(axes for _, axes in operands), result)
        )
        return f'{self.xp}.einsum("{",".join(inputs)}->{output}", {", ".join(code for code, _ in operands)})'

    # Operations

    def value(self, term: Term, order: Order) -> str:
        if term.op in ELEMENTWISE or term.op == "stored":
            self.source.keep_constants(term)
            return self.expressions(order).text(term)
        if term.op in REDUCTIONS:
            return self._reduction(term, order)
        if term.op in _MATRIX_FUNCTIONS:
            return self._matrix_function(term, order)
        return _RULES[term.op](self, term, order)

    def _spelling(self, table: dict[str, str]) -> str:
        return table.get(self.target) or table["*"]

    def _reduction(self, term: Term, order: Order) -> str:
        (body,) = term.args
        self.source.keep_constants(body)
        widest = max((each.indices for each in walk(body)), key=len)
        inner = list(widest) if sorted(map(hash, widest)) == sorted(map(hash, body.axes)) else [*term.bound, *order]
        inner += [axis for axis in term.bound if axis not in inner]
        places = [str(inner.index(axis)) for axis in term.bound]
        axis = f"axis={places[0] if len(places) == 1 else listed(places)}" if order else ""
        code = self._spelling(_REDUCERS[term.op]).format(self.full(body, inner), axis=axis)
        return self.arranged(code, [axis for axis in inner if axis in order], order)

    def _matrix_function(self, term: Term, order: Order) -> str:
        batch = [axis for axis in order if axis not in term.indices]
        args = [
            self.full(term.args[0], [*batch, *term.bound]),
            *(self.full(arg, term.bound[1:]) for arg in term.args[1:]),
        ]
        power = self.size(term.data) if term.op == "matrix_power" else ""
        code = self._spelling(_MATRIX_FUNCTIONS[term.op]).format(*args, xp=self.xp, power=power)
        return self.arranged(code, [*batch, *term.indices], order)

    def _contraction(self, term: Term, order: Order) -> str:
        """As a matrix product where it is one, which goes to BLAS."""
        left, right = term.args
        if len(term.bound) == 1 and left.axes == right.axes == term.bound:
            return f"{self.view(left, left.axes)} @ {self.view(right, right.axes)}"
        own = [axis for axis in order if (axis in left.axes) != (axis in right.axes)]
        if not own or len(term.bound) > 1:
            code = self._einsum([(each.data, each.indices) for each in term.args], order)
            return f"{code[:-1]}, optimize=True)" if own and self.target == "numpy" else code
        if own[-1] in left.axes:
            left, right = right, left
        (inner,), column = term.bound, own[-1]
        row = [axis for axis in own if axis in left.axes][-1:]
        batch = [axis for axis in order if axis not in (*row, column)]
        if self.compiled_sparse and row and (left.data in self.sparse) != (right.data in self.sparse):
            counts, dense = (left, right) if left.data in self.sparse else (right, left)
            result = [axis for each in (counts, dense) for axis in each.axes if axis != inner]
            helper = "_sparse_product" if counts.indices[1] == inner else "_transposed_sparse_product"
            return self.arranged(f"{helper}({counts.data}, {self.view(dense, [inner, result[1]])})", result, order)
        if not row and left.axes == term.bound:
            if right.indices[-1] == inner:
                return f"{self.view(right, [*order, inner])} @ {self.view(left, term.bound)}"
            return self.arranged(
                f"{self.view(left, term.bound)} @ {self.view(right, [*batch, inner, column])}", [*batch, column], order
            )
        rows = row or [Axis(inner.size, _UNIT)]
        code = f"{self.view(left, [*batch, *rows, inner])} @ {self.view(right, [*batch, inner, column])}"
        if not row:
            code = f"({code})[..., 0, :]"
        elif left.data in self.sparse and right.data in self.sparse:
            code = f"_dense({code})"
        elif [*batch, *row, column] != list(order):
            code = f"({code})"
        return self.arranged(code, [*batch, *row, column], order)

    def _gather(self, term: Term, order: Order) -> str:
        (source, place), (axis,) = term.args, term.bound
        others = [each for each in order if each in source.axes]
        if is_host(place, self.sizes):
            return f"{self.view(source, [axis, *order])}[{self.size(place - 1)}]"
        if set(others).isdisjoint(place.axes):
            code = (
                f"{self.view(source, [axis, *others])}[_index({self.view(place, place.axes)}, {self.size(axis.size)})]"
            )
            return self.arranged(code, [*place.axes, *others], order)
        array, index = (self.view(each, [*order, axis], padded=True) for each in term.args)
        take = "torch.take_along_dim" if self.target == "torch" else f"{self.xp}.take_along_axis"
        return f"{take}({array}, _index({index}, {self.size(axis.size)}), -1)[..., 0]"

    def _block(self, term: Term, order: Order) -> str:
        (whole,) = term.args
        slots = ["rows" if axis.number == IN_BLOCK else ":" for axis in whole.indices]
        while slots[-1] == ":":
            slots.pop()
        return self.arranged(f"{whole.data}[{', '.join(slots)}]", whole.indices, order)

    def _nonzeros(self, term: Term, order: Order) -> str:
        body, counts = term.args
        formula = Expressions(self.target, self.sizes, lambda _: "entry").text(body)
        return self.arranged(f"_on_nonzeros(lambda entry: {formula}, {counts.data})", counts.indices, order)

    def _new(self, function: str, *args: str) -> str:
        return f"{self.xp}.{function}({', '.join(args)}, dtype={self.xp}.float64)"

    # Statements

    def stage(self, stage: Stage) -> list[str]:
        if stage.rows is None:
            return [self.step(step) for step in stage.steps]
        steps = [step for step in stage.steps if isinstance(step, Step)]
        before = [f"{step.name} = {self.start(step)}" for step in steps if step.kind != "plain"]
        # Elementwise work is fastest along contiguous rows, while BLAS takes a transposed block as it is.
        elementwise = set(references(*(term for term in stage.terms if term.op != "contract")))
        body = [self.step(step, contiguous=step.names[0] in elementwise) for step in stage.steps]
        return [*before, f"for rows in _blocks({self.size(stage.rows)}, {self.width(stage)}):", *indented(body)]

    def width(self, stage: Stage) -> str:
        """The most numbers that any one value in a loop has for each row."""
        shapes = [step.axes for step in stage.steps if is_blocked(step.axes)]
        shapes += [term.args[0].axes for term in stage.terms if term.op in REDUCTIONS]
        widths = [multiply(*(axis.size for axis in axes if axis.number != IN_BLOCK)) for axes in shapes]
        return self.size(max(widths, key=lambda width: sum(power for _, power in width.factors)))

    def start(self, step: Step) -> str:
        if step.kind == "fill":
            return f"np.empty({listed([self.size(axis.size) for axis in step.axes])})"
        first, shape = TOTALS[step.term.op][0], self.shape(step.axes)
        if not step.axes:
            return f"np.float64({first})"
        return f"np.zeros({shape})" if first == "0.0" else f"np.full({shape}, {first})"

    def step(self, step: Step | Branch, contiguous: bool = False) -> str:
        if isinstance(step, Branch):
            sides = [
                self._side(step, plan, word) for plan, word in ((step.inside, "inside"), (step.outside, "outside"))
            ]
            condition, *arguments = (self.expressions(step.axes).array(term).text for term in step.terms)
            return f"{listed(step.names)} = _piecewise({', '.join([condition, *sides, *arguments])})"
        code = self.value(step.term, step.axes)
        if step.kind == "fill":
            return f"{step.name}[rows] = {code}"
        if step.kind == "total":
            combine = TOTALS[step.term.op][1]
            return f"{step.name} += {code}" if combine == "np.add" else f"{step.name} = {combine}({step.name}, {code})"
        if step.term.op == "rows" and contiguous and len(step.axes) > 1:
            code = f"np.ascontiguousarray({code})"
        return f"{step.name} = {code}"

    def _side(self, branch: Branch, plan: Plan, word: str) -> str:
        name = self.source.private(f"{branch.names[0]}_{word}")
        body = Arrays(self.target, (), self.source, widens=self.widens).body(plan, always_tuple=True)
        self.source.add_function(name, branch.parameters, body, f"The form that is accurate {word} the region.")
        return name

    def returned(self, plan: Plan, always_tuple: bool = False) -> str:
        values, unclaimed = [], {name for step in plan.steps for name in step.names}
        for result in plan.results:
            code = self.full(result.term, result.axes)
            if set(result.axes) != set(result.term.axes):
                code += ".clone()" if self.target == "torch" else ".copy()"
            elif result.term.op == "stored" and result.term.data in unclaimed:
                unclaimed.remove(result.term.data)
            elif result.term.op == "stored":  # never the caller's own memory, or that of another result
                code = f"1.0 * {code}"
            values.append(code)
        return f"return {listed(values) if always_tuple and len(values) == 1 else ', '.join(values)}"

    def body(self, plan: Plan, always_tuple: bool = False) -> list[str]:
        self.sparse = plan.sparse
        return [*(line for stage in plan.stages for line in self.stage(stage)), self.returned(plan, always_tuple)]


_RULES = {
    "contract": Arrays._contraction,
    "gather": Arrays._gather,
    "rows": Arrays._block,
    "nonzeros": Arrays._nonzeros,
    "dense": lambda self, term, order: self.arranged(f"_dense({term.args[0].data})", term.args[0].indices, order),
    "delta": lambda self, term, order: self._new("eye", self.size(order[0].size)),
    "position": lambda self, term, order: self._new("arange", "1", self.size(order[0].size + 1)),
}
