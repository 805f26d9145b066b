"""From a formula in LaTeX to a verified function."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

import numpy as np

from derive.printer import latex
from derive.reader import read_function
from derive.tree import nodes as t
from derive.tree.nodes import Expr
from derive.tree.problem import Formula, Hypotheses
from derive.tree.traversal import unnamed, walk
from numeric.codegen import TARGETS, Definition, GenerationError, Output, load, reporting
from numeric.codegen.printing.functions import module_text, planned
from numeric.codegen.signature import Signature
from numeric.codegen.verification import Runner, Verification, verify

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
    verification: Verification
    outputs: int

    def tests(self, module: str) -> str:
        return reporting.pytest_file(self.verification, self.name, self.outputs, module)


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
    if find_spec(target) is None:
        raise GenerationError(f"the code is run to verify it, so {target} must be installed: pip install {target}")
    formula = read_function(text, given)
    try:
        return _written(formula, text, given, target)
    except RecursionError:
        raise GenerationError("the formula is nested too deeply") from None


def _written(formula: Formula, text: str, given: Sequence[str], target: str) -> Generated:
    written = formula.body.items if isinstance(formula.body, t.Group) else (formula.body,)
    pairs = [pair for each in written for pair in _closed(each, formula.hypotheses)]
    closed, stated = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
    names = [_output_name(each, place, len(pairs)) for place, each in enumerate(stated)]
    outputs = list(map(Output, names, closed))
    description = _description(text, given, [form for form, original in pairs if form != original])
    function = planned(
        Definition(formula.name, formula.parameters, outputs, formula.hypotheses, description=description), target
    )
    signature = function.signature
    # The docstring is all that verification changes, so what is verified is what is handed over.
    draft = getattr(load(module_text([function], target)), signature.name)
    found = verify(
        _runner(draft, signature, target),
        formula.parameters,
        closed,
        stated,
        formula.hypotheses,
        signature.is_elementwise,
    )
    report = reporting.report(found, formula.parameters, names)
    source = module_text([function._replace(notes=report)], target)
    return Generated(
        signature.name, draft, source, report, reporting.inaccuracy(found, formula.parameters), found, len(pairs)
    )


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


def _closed(expr: Expr, hypotheses: Hypotheses) -> list[tuple[Expr, Expr]]:
    """Each output's closed form, beside what it stands for."""
    if not _has_operator(expr):
        return [(expr, expr)]
    from derive.prover import closed_form

    closed = closed_form(expr, hypotheses)
    if closed is None or _has_operator(closed):
        raise GenerationError(f"no closed form was found for {latex(expr)}")
    if isinstance(unnamed(closed), t.Group | t.Distribution):
        raise GenerationError(
            "each output is a number or an array: ask for one optimal variable, or one moment, in each"
        )
    return [(closed, expr)]


def _output_name(expr: Expr, place: int, count: int) -> str:
    match expr:
        case t.Named(name, arguments=()):
            return name
        case t.Derivative(t.Derivative()):
            return "hessian"
    kinds = {t.Derivative: "gradient", t.Expectation: "mean", t.Covariance: "variance", t.Optimum: "optimum"}
    return kinds.get(type(expr), "value" if count == 1 or place == 0 else f"value_{place + 1}")


def _runner(function: Any, signature: Signature, target: str) -> Runner:
    if target == "jax" and not signature.counted:
        import jax

        function = jax.jit(function)

    def run(*arguments: Any) -> list[Any]:
        try:
            results = function(*(np.array(each) for each in arguments))
        except RuntimeError as error:
            if "LinAlgError" not in type(error).__name__:  # PyTorch has its own
                raise
            raise np.linalg.LinAlgError(str(error)) from error
        return [np.asarray(each, dtype=float) for each in (results if isinstance(results, tuple) else (results,))]

    return run
