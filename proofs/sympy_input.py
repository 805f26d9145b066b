"""SymPy relations as LaTeX, so that they take the same way through the product."""

from collections.abc import Sequence
from typing import Any

from derive.algebra.interchange import from_sympy
from derive.errors import DeriveError
from derive.printer import claim_latex, hypotheses_latex, latex


def spell_out(claim: Any, given: Sequence[Any]) -> tuple[str, tuple[str, ...]]:
    """The claim and the hypotheses. What SymPy's symbols assume becomes hypotheses too; an expression is a question."""
    texts: list[str] = []
    implied: list[str] = []
    for item in (claim, *given):
        if isinstance(item, str):
            texts.append(item)
            continue
        try:
            problem = from_sympy(item)
        except ValueError as error:
            raise DeriveError(str(error)) from None
        hypotheses = problem.hypotheses
        implied += hypotheses_latex(hypotheses)
        texts.append(
            f"{latex(problem.question.subject, hypotheses)} = ?"
            if problem.question
            else claim_latex(problem.claims[0], hypotheses)
        )
    return texts[0], tuple(dict.fromkeys([*texts[1:], *implied]))
