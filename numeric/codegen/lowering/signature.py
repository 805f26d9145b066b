"""A function's arguments with their shapes, where its sizes come from, and its outputs as terms."""

from dataclasses import dataclass
from typing import NamedTuple

from derive.tree.nodes import Symbol
from numeric.codegen.definition import Definition
from numeric.codegen.errors import GenerationError
from numeric.codegen.lowering.context import NOWHERE, Lowering
from numeric.codegen.lowering.declarations import declarations_of
from numeric.codegen.names import Names
from numeric.codegen.terms.bounds import NATURAL
from numeric.codegen.terms.core import Axis, Input, Term, entry, inputs_of, position, walk

_USUAL_COUNTS = ("n", "N", "T")


class Parameter(NamedTuple):
    source: Input
    shape: tuple[Term, ...]

    @property
    def name(self) -> str:
        return self.source.name


class Result(NamedTuple):
    name: str
    axes: tuple[Axis, ...]
    term: Term


class Measurement(NamedTuple):
    """A size is the length of an argument along one dimension, less a constant."""

    parameter: str
    dimension: int
    offset: int


@dataclass(frozen=True)
class Signature:
    name: str
    parameters: tuple[Parameter, ...]
    results: tuple[Result, ...]
    measured: dict[str, Measurement]
    fixed: dict[str, int]
    counted: tuple[str, ...]
    """The arguments that are themselves sizes."""
    labels: dict[str, Term]
    """The arguments that pick a member, and how many members there are."""
    rows: Term | None
    user_names: dict[Term, str]
    whole: tuple[Input, ...]

    @property
    def sizes(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((*self.measured, *self.fixed, *self.counted)))

    @property
    def identifiers(self) -> set[str]:
        return {self.name, *self.sizes, *(each.name for each in self.parameters)}

    @property
    def is_elementwise(self) -> bool:
        """No axes anywhere, so that the arguments can broadcast straight through."""
        terms = walk(*(result.term for result in self.results))
        shaped = any(each.shape for each in self.parameters) or any(result.axes for result in self.results)
        return bool(self.parameters) and not shaped and not any(each.axes for each in terms)


def signature_of(definition: Definition) -> Signature:
    parameters = list(definition.parameters)
    if len(set(parameters)) < len(parameters):
        raise GenerationError("each argument may be named once only")
    in_shapes = [size for each in parameters for size in sorted(each.free - {each}, key=lambda size: size.name)]
    names, declarations = Names(), declarations_of(definition.hypotheses)
    name = names.new(definition.name)
    inputs = {each: declarations.input(each, names.new(each.name)) for each in dict.fromkeys((*parameters, *in_shapes))}
    inputs |= {each: declarations.input(each, names.new(each.name)) for each in definition.sizes if each not in inputs}
    for size in (*in_shapes, *definition.sizes):
        inputs[size] = inputs[size]._replace(bounds=inputs[size].bounds.meet(NATURAL))
    low = Lowering(inputs, definition.hypotheses, definition.rows)
    described = tuple(Parameter(inputs[each], tuple(map(low.size, (*each.family, *each.axes)))) for each in parameters)

    results = []
    for output in definition.outputs:
        family = tuple(map(low.axis, output.sizes))
        place = low.anywhere(output.expr, NOWHERE.within(dict(zip(output.indices, map(position, family), strict=True))))
        results.append(Result(output.name, (*family, *place.axes), low.value(output.expr, place)))

    terms = walk(*(result.term for result in results))
    sizes = [axis.size for each in terms for axis in (*each.bound, *each.indices)]
    sizes += [each.data for each in terms if each.op == "matrix_power"]
    sizes += [axis.size for result in results for axis in result.axes] + [s for each in described for s in each.shape]
    needed = {each.data.name for each in inputs_of(*sizes)}
    if any(each.indices for each in walk(*sizes)):
        raise GenerationError("a size, a limit of a sum or a matrix's power cannot depend on an array")
    counted = tuple(each.name for each in described if each.name in needed)
    fixed = {inputs[size].name: int(value) for size, value in definition.sizes.items()}
    measured = {
        inputs[size].name: _measurement(size, entry(inputs[size]), described)
        for size in dict.fromkeys(in_shapes)
        if inputs[size].name not in (*counted, *fixed)
    }
    gathers = [(each.args[1], each.bound[0].size) for each in terms if each.op == "gather"]
    labels = {place.data.name: size for place, size in gathers if place.op == "input" and place.data.name not in needed}
    rows = low.rows or _likely_rows(described)
    whole = tuple(inputs[each] for each in definition.whole if inputs[each].name not in (*counted, *labels))
    return Signature(name, described, tuple(results), measured, fixed, counted, labels, rows, low.names, whole)


def _measurement(symbol: Symbol, size: Term, parameters: tuple[Parameter, ...]) -> Measurement:
    for parameter in parameters:
        for dimension, length in enumerate(parameter.shape):
            if (offset := length - size).op == "number":
                return Measurement(parameter.name, dimension, int(offset.data))
    raise GenerationError(f"no argument's shape shows the size {symbol.name}: make it an argument")


def _likely_rows(parameters: tuple[Parameter, ...]) -> Term | None:
    """The size that most looks like the number of observations: it comes first in shapes, and nowhere else."""
    inner = {size for each in parameters for size in each.shape[1:]}
    leading = [each.shape[0] for each in parameters if each.shape and not each.shape[0].is_constant]
    candidates = [size for size in leading if size not in inner]
    usual = [size for size in candidates if size.op == "input" and size.data.name in _USUAL_COUNTS]
    return next(iter(usual or candidates), None)
