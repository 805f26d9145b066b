"""From a formula in LaTeX to a verified function."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from derive.printer import latex
from derive.reader import read_function, read_model
from derive.tree import nodes as t
from derive.tree.nodes import Expr
from derive.tree.problem import Formula, Hypotheses
from derive.tree.traversal import walk
from numeric.codegen import TARGETS, Definition, GenerationError, Output
from numeric.codegen.printing.functions import module_text, planned
from numeric.codegen.verification import reporting
from numeric.codegen.verification.calling import Caller
from numeric.codegen.verification.derivations import check_derivation
from numeric.codegen.verification.precision import Precision
from numeric.codegen.verification.verifier import verify
from proofs.extras import import_extra

_OPERATORS = (t.Derivative, t.Integral, t.Limit, t.Optimum, t.Law, t.Entropy, t.Divergence)
_LONGEST_SHOWN = 600


class InaccuracyWarning(UserWarning):
    """No form of the formula was accurate everywhere. The message names the region."""


@dataclass(frozen=True)
class Generated:
    name: str
    function: Any
    source: str
    report: str
    inaccuracy: str
    precision: Precision
    caller: Caller

    def tests(self, module: str) -> str:
        return reporting.pytest_file(self.precision, self.name, self.caller, module)


def generate(formula: str, given: Sequence[str] = (), target: str = "numpy") -> Any:
    """The function that `f(a, b) := EXPRESSION` defines, with its module's text as `source` and how it was verified
    as `report`. Raises `DeriveError` if there is none."""
    generated = write(formula, [given] if isinstance(given, str) else given, target)
    if generated.inaccuracy:
        warnings.warn(generated.inaccuracy, InaccuracyWarning, stacklevel=2)
    function = generated.function
    function.__doc__ = f"{function.__doc__.removesuffix(generated.report).rstrip()}\n\n{generated.report}"
    function.source, function.report = generated.source, generated.report
    return function


def write(text: str, given: Sequence[str], target: str) -> Generated:
    if target not in TARGETS:
        raise GenerationError(f"the target is one of {', '.join(TARGETS)}, not {target!r}")
    import_extra(target, target)  # the code is run to verify it
    formula = read_function(text, given)
    try:
        return _written(formula, text, given, target)
    except RecursionError:
        raise GenerationError("the formula is nested too deeply") from None


def _written(formula: Formula, text: str, given: Sequence[str], target: str) -> Generated:
    hypotheses = formula.hypotheses
    written: list[Expr] = []
    closed: list[Expr] = []
    derived: list[tuple[int, Expr, Expr]] = []
    for item in _items(formula.body):
        form = _closed(item, hypotheses)
        derived += [(len(closed), item, form)] if form is not item else []
        closed += _items(form)  # an arg max over several variables has an output for each
        written += item.variables if isinstance(item, t.Optimum) and isinstance(form, t.Group) else [item]
    names = [_output_name(each, place) for place, each in enumerate(written)]
    description = _description(text, given, [form for _, _, form in derived])
    outputs = [_output(name, expr, formula) for name, expr in zip(names, closed, strict=True)]
    inferred = set(hypotheses.facts).difference(read_model(given).facts)
    whole = [each for each in formula.parameters if t.Belongs(each, "integers") in inferred]
    definition = Definition(formula.name, formula.parameters, outputs, hypotheses, description=description, whole=whole)
    verified = verify(planned(definition, target), definition, target)
    precision, run, variables = verified.precision, verified.run, verified.tried[0].parameters
    derivations = [check_derivation(run, *each, hypotheses, verified.tried) for each in derived]
    report = reporting.report(precision, derivations, variables, names)
    # Only the docstring changes, so what was verified is what is handed over.
    source = module_text([verified.plan._replace(notes=report)], target)
    inaccuracy = reporting.inaccuracy(precision, variables)
    return Generated(verified.plan.signature.name, verified.function, source, report, inaccuracy, precision, run)


def _output(name: str, expr: Expr, formula: Formula) -> Output:
    """A free index that is no argument ranges over its values: the output is then a family."""
    facts = formula.hypotheses.facts
    shown = [size for each in formula.parameters for size in (*each.family, *each.axes)]
    candidates = expr.indices if isinstance(expr, t.Named) else ()
    ranges = {
        index: size
        for size in shown
        for index in sorted(expr.free.difference(formula.parameters, shown), key=repr)
        if {t.Belongs(index, "integers"), t.Relation("<=", t.ONE, index), t.Relation("<=", index, size)} <= set(facts)
    }
    indices = tuple(
        sorted(ranges, key=lambda index: candidates.index(index) if index in candidates else len(candidates))
    )
    return Output(name, expr, indices, tuple(ranges[index] for index in indices))


def _items(expr: Expr) -> tuple[Expr, ...]:
    return expr.items if isinstance(expr, t.Group) else (expr,)


def _description(text: str, given: Sequence[str], derived: list[Expr]) -> str:
    lines = [" ".join(text.split()), ""]
    lines += ["Given:", *(f"    {' '.join(each.split())}" for each in given)] if given else []
    shown = [f"    {form}" for form in map(latex, derived) if len(form) < _LONGEST_SHOWN]
    return "\n".join([*lines, *(["Derived:", *shown] if shown else [])]).strip()


def _has_operator(expr: Expr) -> bool:
    return any(
        isinstance(each, _OPERATORS)
        or (isinstance(each, t.Reduce) and t.INFINITY in (*walk(each.lower), *walk(each.upper)))
        for each in walk(expr)
    )


def _closed(expr: Expr, hypotheses: Hypotheses) -> Expr:
    if not _has_operator(expr):
        return expr
    from derive.prover import closed_form

    closed = closed_form(expr, hypotheses)
    if closed is None or _has_operator(closed):
        raise GenerationError(f"no closed form was found for {latex(expr)}")
    return closed


def _output_name(expr: Expr, place: int) -> str:
    match expr:
        case t.Named(name, arguments=()) | t.Symbol(name):
            return name
        case t.Derivative(t.Derivative()):
            return "hessian"
    kinds = {t.Derivative: "gradient", t.Expectation: "mean", t.Covariance: "variance", t.Optimum: "optimum"}
    return kinds.get(type(expr), "value" if place == 0 else f"value_{place + 1}")
