"""From several starts to the best maximum."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import islice

import numpy as np

from derive.rules.fitting.errors import FitError
from numeric.fit.charts import Values
from numeric.fit.diagnosis import explain, rests_on_rounding
from numeric.fit.em import Breakdown, iterate, slack, updated
from numeric.fit.ending import Ending, examine
from numeric.fit.newton import newton
from numeric.fit.search import search
from numeric.fit.starts import start, usual_starts
from numeric.fit.surfaces import Point
from numeric.fit.task import Task

_FINE, _ROUGH = 1e-9, 1e-3
"""What may be left to gain: at the end, and while starts are being compared."""
_ROUGH_ITERATIONS = 200
_MOST_NUMERIC_STEPS = 300
_ROWS_FOR_STARTS = 10_000

Progress = Callable[[int, int, int, float], None]
"""Is told the run, the number of runs, the iteration and the objective."""


@dataclass(frozen=True)
class Settings:
    iterations: int = 2000
    restarts: int | None = None
    seed: int = 0
    start: str | Values | None = None
    """One of `starts.WAYS`, or values for the unknowns."""
    accelerate: bool = True
    history: bool = False
    progress: Progress | None = None


@dataclass
class Run:
    values: Values
    trace: list[float] = field(default_factory=list)
    """The objective at the start, and after each iteration."""
    history: list[Values] = field(default_factory=list)
    methods: list[str] = field(default_factory=list)
    is_finished: bool = False
    """It stopped of itself."""
    point: Point | None = None


@dataclass(frozen=True)
class Outcome:
    run: Run
    ending: Ending
    starts: int
    failures: list[str]
    """Why each start that was dropped broke down."""


def maximise(task: Task, settings: Settings) -> Outcome:
    _keep_temporaries_on_the_heap()
    count = _count_starts(task, settings)
    runs, failures = _from_starts(task, settings, count)
    for run in runs:
        try:
            _climb(task, run, settings, (count, count))
        except Breakdown as breakdown:
            failures.append(explain(task, breakdown))
            continue
        run.values = task.chart.inside(run.values)
        if broken := _broken_constraint(task, run.values):
            failures.append(broken)
            continue
        unfinished = Ending(task.chart.size, is_stationary=False)
        return Outcome(run, examine(task, run.values, run.point) if run.is_finished else unfinished, count, failures)
    commonest = max(failures, key=lambda each: sum(other[:20] == each[:20] for other in failures))
    raise FitError(commonest if count == 1 else f"all {count} starts failed; {commonest}")


def _keep_temporaries_on_the_heap() -> None:
    """Until it has freed a large block, glibc returns each iteration's arrays to the system, at five times the cost."""
    np.empty(2**21)


def _count_starts(task: Task, settings: Settings) -> int:
    if task.is_solved or isinstance(settings.start, dict):
        return 1
    if settings.restarts is not None:
        return max(settings.restarts, 1)
    return usual_starts(task)


def _from_starts(task: Task, settings: Settings, count: int) -> tuple[list[Run], list[str]]:
    """Roughly converged runs, the best first. With many rows they use a sample, so that time stays linear."""
    if isinstance(settings.start, dict):
        return [Run(settings.start)], []
    is_search = count > 1 or task.outline.hidden == "discrete"
    sample = (
        task.subsample(max(_ROWS_FOR_STARTS, 10 * task.chart.size), np.random.default_rng(settings.seed))
        if is_search
        else task
    )
    runs, failures = [], []
    for attempt in range(count):
        try:
            run = Run(start(sample, attempt, settings.start, np.random.default_rng([settings.seed, attempt])))
            if count > 1 or sample is not task:
                _climb(sample, run, settings, (attempt, count))
            runs.append(run)
        except Breakdown as breakdown:
            failures.append(explain(sample, breakdown))
    # Among runs that reached one maximum the earliest wins, whatever their last digits.
    runs.sort(key=lambda run: -round(run.trace[-1], 2) if run.trace else 0)
    return (runs if sample is task else [Run(run.values) for run in runs]), failures


def _climb(task: Task, run: Run, settings: Settings, stage: tuple[int, int]) -> None:
    """Continues the run: roughly, if the `stage` is one of the starts and not the finish after them all."""
    rough = stage[0] < stage[1]
    limit = min(settings.iterations, _ROUGH_ITERATIONS) if rough else settings.iterations
    run.is_finished = False
    if len(run.trace) > limit:
        return
    for place, (values, objective) in enumerate(_path(task, run, settings.accelerate, rough)):
        if place or not run.trace:  # a run that goes on repeats its last point first
            run.trace.append(objective)
            run.history += [values] * settings.history
        run.values = values
        if settings.progress:
            settings.progress(*stage, len(run.trace) - 1, objective)
        if len(run.trace) > limit:
            break
    else:
        run.is_finished = True
    is_testable = run.is_finished and task.chart.size and task.outline.has_gradient
    if is_testable and rests_on_rounding(task, run.values, run.trace[-1]):
        raise Breakdown(run.values)


def _path(task: Task, run: Run, accelerate: bool, rough: bool) -> Iterator[tuple[Values, float]]:
    """The run's values and each better ones, with their objective: by EM while that is quick, then numerically."""
    outline, tolerance = task.outline, _ROUGH if rough else _FINE
    if task.is_solved:
        run.methods = ["closed form"]
        yield _solved(task, run.values)
        return
    values, reached = run.values, -np.inf
    if outline.is_closed or (outline.hidden == "discrete" and outline.has_bound):
        method = "coordinate ascent" if outline.hidden == "nothing" else "EM" if outline.is_closed else "generalised EM"
        _note(run, method)
        patience = _patience(task, accelerate, rough)
        for visit in islice(iterate(task.step, task.chart, values, tolerance, accelerate), patience):
            yield visit.values, (reached := visit.objective)
        if patience is None:
            return
        if (following := task.chart.admitted(visit.following)) is None:
            raise Breakdown(visit.values)
        values = following
    try:
        point = task.surface.at(task.chart.coordinates(values))
    except np.linalg.LinAlgError:
        raise Breakdown(run.values) from None
    if point.value == -np.inf:
        raise Breakdown(run.values)
    if point.value < reached - slack(reached):
        raise Breakdown(run.values, fell=True)
    yield values, max(point.value, reached)
    if task.affords_hessian:
        method, path = "Newton", newton(task.surface, point, tolerance)
    else:
        method = "L-BFGS" if outline.is_smooth else "direct search"
        path = search(task.surface, point, tolerance, outline.has_gradient, outline.is_smooth)
    for point in islice(path, _MOST_NUMERIC_STEPS):
        _note(run, method)
        yield task.chart.values(point.u), point.value
    run.point = None if rough else point


def _patience(task: Task, accelerate: bool, rough: bool) -> int | None:
    """How many passes EM gets before Newton's method takes over. None if it is to finish by itself."""
    if not task.outline.is_closed:
        return 10 if accelerate else None
    if not accelerate or not task.affords_hessian or (rough and not task.outline.has_hessian):
        return None
    return 2 if task.outline.has_hessian else 50 + 6 * task.chart.size


def _solved(task: Task, values: Values) -> tuple[Values, float]:
    if task.outline.estimated:
        values = updated(task.chart, values, partial(task.update, {}))
    if not np.isfinite(objective := task.objective(values)):
        raise Breakdown(values)
    return values, objective


def _broken_constraint(task: Task, values: Values) -> str | None:
    if not task.outline.constraints:
        return None
    for text, holds in zip(task.outline.constraints, task.call("feasible", values).values(), strict=True):
        if not holds:
            return f"the maximum breaks the hypothesis {text}, which a fit checks but cannot enforce"
    return None


def _note(run: Run, method: str) -> None:
    if method not in run.methods:
        run.methods.append(method)
