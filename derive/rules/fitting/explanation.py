"""The derived algorithm, as labelled lines of LaTeX."""

from derive.printer import latex
from derive.rules.fitting.algorithm import Algorithm
from derive.rules.fitting.quantities import Quantity, summed
from derive.tree.build import add
from derive.tree.nodes import ZERO, Expr


def explain(algorithm: Algorithm) -> list[tuple[str, str]]:
    model, likelihood, updates = algorithm.model, algorithm.likelihood, algorithm.updates

    def show(expr: Expr) -> str:
        return latex(expr, model.hypotheses)

    def assigned(quantity: Quantity, sign: str = "=") -> str:
        return f"{show(quantity.target)} {sign} {show(quantity.expr)}"

    lines = [("censoring", assigned(each.flag)) for each in model.observations if each.flag]
    total = algorithm.total(likelihood)
    in_full = add(total.formula, summed((model.row,), (model.rows,), likelihood.constant))
    lines.append(("likelihood", rf"\ell = {show(total.meaning if likelihood.hidden == 'discrete' else in_full)}"))
    if likelihood.prior.meaning != ZERO:
        lines.append(("log prior", show(likelihood.prior.meaning)))
    for draw, found in likelihood.posteriors.items():
        assert found.posterior is not None
        target = draw.target if model.in_row(draw) else draw.symbol
        lines.append(("posterior", rf"{show(target)} \mid \text{{data}} \sim {show(found.posterior)}"))
    is_closed = len(updates.quantities) == len(algorithm.estimated)
    if is_closed or likelihood.hidden == "discrete":
        lines += [
            ("E-step", assigned(each.quantity._replace(expr=each.shown or each.quantity.expr)))
            for each in algorithm.moments
        ]
        label = "M-step" if algorithm.moments else "estimate" if updates.is_joint(algorithm.estimated) else "update"
        lines += [(label, assigned(each, r"\leftarrow")) for each in updates.quantities]
        lines += [("assuming", show(each)) for each in updates.assuming]
    if not is_closed and algorithm.has_gradient:
        uses_bound = likelihood.bound is not None and likelihood.hidden in ("discrete", "continuous")
        objective = likelihood.bound.value if likelihood.bound and uses_bound else algorithm.objective
        for each in algorithm.gradient(objective):
            lines.append(("gradient", rf"\nabla_{{{show(each.target)}}} = {show(algorithm.tidied(each))}"))
    return lines
