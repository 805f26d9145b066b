"""Before any fit: the generated code against the oracle and a numeric optimiser, on small simulated data."""

from collections.abc import Callable
from itertools import product

import numpy as np

from derive.rules.fitting.errors import FitError
from derive.rules.fitting.moments import Moment
from derive.rules.fitting.quantities import plain_name
from derive.tree.build import add
from numeric.fit.charts import Values
from numeric.fit.program import Program
from numeric.fit.simulation import World, sample, simulate, value_of
from numeric.fit.task import Task
from numeric.oracle import Inconclusive

_SAMPLES = 20_000
_ATTEMPTS = 6
_STANDARD_ERRORS = 6.5
"""A false alarm then has a chance of about 10⁻¹⁰ for each number that is compared."""

Check = Callable[[Task, World, Values], str | None]
"""Says what it found, gives None if this data set cannot tell, and raises `Mismatch`."""


class Mismatch(Exception):
    pass


def check(program: Program) -> dict[str, str]:
    """What each check found. A failure is this program's fault and not the user's, and stops the fit."""
    outline = program.outline
    wanted = {
        "likelihood": (_likelihood, True),
        "E-step": (_e_step, bool(outline.moments) and (outline.is_closed or not outline.has_hessian)),
        "M-step": (_m_step, bool(outline.updated)),
        "derivatives": (_derivatives, bool(outline.estimated) and outline.has_gradient),
    }
    pending: dict[str, Check] = {name: function for name, (function, applies) in wanted.items() if applies}
    found = dict.fromkeys(pending, "not checked: no simulated data could tell")
    for seed in range(_ATTEMPTS):
        if not pending or (trial := _trial(program, seed)) is None:
            continue
        for name, function in list(pending.items()):
            try:
                finding = function(*trial)
            except (Inconclusive, np.linalg.LinAlgError):
                continue
            except Mismatch as mismatch:
                raise FitError(f"the derived {name} failed its check, so nothing was fitted: {mismatch}") from None
            if finding:
                found[name] = finding
                del pending[name]
    return found


def _trial(program: Program, seed: int) -> tuple[Task, World, Values] | None:
    try:
        world = simulate(program.model, seed)
    except (Inconclusive, ValueError):  # NumPy refuses to draw with extreme parameters
        return None
    data = {each.name: int(value) if each in program.model.sizes else value for each, value in world.items()}
    if flags := [each.flag.symbol for each in program.model.observations if each.flag]:
        data |= program.function("flags")(data)
        world |= {each: data[each.name] for each in flags}
        if seed < _ATTEMPTS - 1 and any(len(np.unique(data[each.name])) < 2 for each in flags):
            return None
    task = Task(program, data, "numpy")
    values = {name: data[name] for name in program.outline.estimated}
    return (task, world, values) if task.chart.contains(values) and abs(task.objective(values)) < 1e5 else None


def _likelihood(task: Task, world: World, values: Values) -> str | None:
    algorithm = task.program.algorithm
    likelihood = algorithm.likelihood
    generated = task.objective(values) + (task.call("constant", {})["constant"] if task.outline.has_constant else 0)
    expected = value_of(add(algorithm.total(likelihood).meaning, likelihood.prior.meaning), world).item()
    if not np.isfinite(expected):
        return None
    if not (error := abs(generated - expected) / (1 + abs(expected))) < 1e-6:
        raise Mismatch(f"it gives {generated:.10g} where the oracle gives {expected:.10g}")
    return f"agrees with the oracle to {_digits(error)} digits"


def _e_step(task: Task, world: World, values: Values) -> str | None:
    computed, moments = task.call("e_step", values), task.program.algorithm.moments
    world = world | {each.quantity.symbol: computed[each.quantity.symbol.name] for each in moments}
    scores = [_monte_carlo(task, world, moment) for moment in moments]
    if not all(scores):
        return None
    flat = [score for each in scores for score in each]
    return f"{len(flat)} expectations are within {max(flat):.1f} standard errors of Monte Carlo estimates"


def _monte_carlo(task: Task, world: World, moment: Moment) -> list[float]:
    """Draws from the prior, weighted by the likelihood, for the first few rows that leave enough effective draws."""
    quantity, rng, scores = moment.quantity, np.random.default_rng(1), list[float]()
    result = np.asarray(world[quantity.symbol])
    free = [
        each
        for each in moment.log_weight.free | moment.prior.distribution.free
        if each not in world and each != moment.prior.symbol
    ]
    indices = [*quantity.indices, *(each for each in free if each not in quantity.indices)]
    for place in product(*map(range, result.shape[: len(quantity.indices)])):
        here = world | {
            index: value + 1.0 for index, value in zip(indices, (*place, *[0] * len(indices)), strict=False)
        }
        here[moment.prior.symbol] = sample(moment.prior.distribution, here, rng, _SAMPLES)
        logs = value_of(moment.log_weight, here)
        weights = np.exp(logs - logs.max())
        weights /= weights.sum()
        if not 1 / (weights @ weights) > 200:
            continue
        statistics = value_of(moment.statistic, here).reshape(_SAMPLES, -1)[weights > 0]
        weights = weights[weights > 0]
        estimate = weights @ statistics
        error = np.sqrt(weights**2 @ (statistics - estimate) ** 2) + weights.max() * (
            1e-3 + np.abs(statistics).max(axis=0)
        )
        score = np.abs(result[place].ravel() - estimate) / error
        if not score.max() < _STANDARD_ERRORS:
            worst = score.argmax()
            raise Mismatch(
                f"{plain_name(quantity.symbol.name)} is {result[place].ravel()[worst]:.6g} "
                f"where Monte Carlo gives {estimate[worst]:.6g} ± {error[worst]:.2g}"
            )
        scores += score.tolist()
        if len(scores) >= 4:
            break
    return scores


def _m_step(task: Task, _: World, values: Values) -> str | None:
    """The updates, repeated where they depend on each other, must leave a numeric optimiser nothing to gain."""
    chart, outline = task.chart, task.outline
    moments = task.call("e_step", values) if outline.moments else {}
    surface, updated = task.bound(moments), task.update(moments, values)
    if not chart.contains(updated) or not chart.contains(chart.inside(updated)):
        return None
    if outline.is_fused:
        fused = chart.flat(task.step(values)[1])
        if not np.allclose(fused, chart.flat(updated), rtol=1e-6, atol=1e-8):
            raise Mismatch("in one pass it differs from the E-step followed by the M-step")
    worst = 0.0
    for place, name in enumerate(outline.updated):
        # Each update is the maximum over its own unknown, with the earlier ones new and the later ones old.
        earlier = outline.updated[:place]
        held = chart.inside(values | {each: updated[each] for each in earlier})
        part = task.restricted([name], held)
        numeric = held | part.climb_bound(moments, {name: held[name]}, steps=40)
        ours, theirs = (
            surface.at(chart.coordinates(each)).value for each in (chart.inside(held | {name: updated[name]}), numeric)
        )
        if not np.isfinite(ours + theirs):  # a component that has a single row
            return None
        if not ours > theirs - 1e-6 * (1 + abs(theirs)):
            raise Mismatch(
                f"the update of {plain_name(name)} reaches {ours:.10g}, and a numeric optimiser {theirs:.10g}"
            )
        worst = max(worst, abs(ours - theirs) / (1 + abs(theirs)))
    return (
        f"reaches a numeric optimiser's maximum, to {_digits(worst)} digits"
        if worst < 1e-5
        else "beats a numeric optimiser"
    )


def _derivatives(task: Task, _: World, values: Values) -> str | None:
    """Along a random direction, against differences of the objective and of the gradient."""
    u = task.chart.coordinates(task.chart.inside(values))
    step = 1e-5 * np.random.default_rng(2).normal(size=len(u))
    point, ahead, behind = (task.surface.at(u + sign * step) for sign in (0, 1, -1))
    if min(point.value, ahead.value, behind.value) == -np.inf:
        return None
    rise = task.objective(task.chart.values(u + step)) - task.objective(task.chart.values(u - step))
    errors = [abs(2 * point.gradient @ step - rise) / (np.abs(point.gradient) @ np.abs(step) + 1e-8)]
    if point.hessian is not None:
        change = ahead.gradient - behind.gradient
        errors.append(np.abs(2 * point.hessian @ step - change).max() / (np.abs(change).max() + 1e-8))
    if not max(errors) < 1e-4:
        if not task.outline.is_smooth:
            return None
        raise Mismatch(
            f"the {'Hessian' if errors[0] < 1e-4 else 'gradient'} differs from differences by {max(errors):.2g}"
        )
    subject = "the gradient and the Hessian agree" if errors[1:] else "the gradient agrees"
    return f"{subject} with differences to {_digits(max(errors))} digits"


def _digits(error: float) -> int:
    return int(-np.log10(max(error, 1e-15)))
