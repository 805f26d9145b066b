"""From the trials of a search to a finding."""

import time
from dataclasses import replace
from decimal import Decimal
from statistics import median
from typing import Literal

import numpy as np

from derive.tree import nodes as t
from derive.tree.problem import Claim, Hypotheses
from numeric.oracle.claims.choice import choose_test
from numeric.oracle.claims.maximisers import SEVERAL, Maximiser
from numeric.oracle.claims.trial import Outcome
from numeric.oracle.errors import Inconclusive, OutOfTime
from numeric.oracle.evaluator import Log
from numeric.oracle.finding import Counterexample, Evidence, Finding, Shown
from numeric.oracle.points import find_point
from numeric.oracle.sampling.palette import ROUND, TAME
from numeric.oracle.sampling.sampler import Sampler
from numeric.oracle.search.base import Refuted, Search
from numeric.oracle.search.counterexamples import values_at, write_down
from numeric.oracle.search.judging import Judge, Point
from numeric.oracle.search.overruns import overruns
from numeric.oracle.search.probing import Probing
from numeric.oracle.search.screening import Screening
from numeric.oracle.search.shrinking import shrink
from numeric.oracle.search.vacuity import confinement

UNSATISFIABLE = "no values were found that satisfy the hypotheses; check that they do not contradict each other"


def examine(
    claim: Claim,
    hypotheses: Hypotheses,
    *,
    seed: int = 0,
    seconds: float = 20,
    effort: Literal["full", "quick"] = "full",
) -> Finding:
    """Looks for a counterexample.

    `quick` effort tries a few points and shrinks nothing: its `wrong` is as sure as ever, but its `holds` only says
    that the claim is worth a full look.
    """
    log = Log(seed, deadline=time.monotonic() + seconds)
    try:
        test, hypotheses = choose_test(claim, hypotheses)
        sampler = Sampler([test.left, test.right], hypotheses, log)
        if sampler.other_facts and effort == "full":
            rest = Hypotheses(hypotheses.symbols, tuple(sampler.other_facts))
            if find_point(Sampler(sampler.other_facts, rest, Log(log.rng, deadline=log.deadline))) is None:
                return Finding("unknown", UNSATISFIABLE)
        search = (Probing if test.heavy else Screening)(Judge(test, sampler), effort == "quick")
        try:
            search.run()
            special = None if search.quick else confinement(search)
            if special:
                search.try_more()
                special = confinement(search)
        except Refuted as refuted:
            return _wrong(search, refuted.point)
        return (_misfit(search) if hypotheses.shapes_declared else None) or _conclude(search, special)
    except Inconclusive as obstacle:
        return Finding("unknown", str(obstacle))
    except OutOfTime:
        return Finding("unknown", f"the numeric check did not finish in {seconds:g} s")


def _evidence(search: Search) -> Evidence:
    agreeing = search.tally(Outcome.AGREES)
    digits = [point.trial.digits for point in agreeing if point.trial.digits is not None]
    sizes = {
        each.name: tuple(sorted({point.sizes[each] for point in agreeing})) for each in search.sampler.chooser.symbols
    }
    methods = ("ball arithmetic", *sorted(search.log.methods))
    return Evidence(methods, len(agreeing), sizes, int(median(digits)) if digits else None, search.screened)


def _wrong(search: Search, point: Point) -> Finding:
    counterexample = write_down(search.judge, point if search.quick else shrink(search.judge, point))
    reason = (
        "it fails at a point that satisfies the hypotheses"
        if counterexample.values
        else "it fails for the values of its two sides"
    )
    return Finding("wrong", reason, counterexample=counterexample, evidence=replace(_evidence(search), digits=None))


def _misfit(search: Search) -> Finding | None:
    sizes = search.sampler.chooser.symbols
    undefined = sorted(search.tally(Outcome.UNDEFINED), key=lambda point: sum(point.sizes.values()))
    sides = (search.test.left, search.test.right) if undefined else ()
    for index, upper, size in (each for side in sides for each in overruns(side, sizes)):
        if point := next((point for point in undefined if point.sizes[upper] > point.sizes[size]), None):
            values: dict[str, Shown] = {each.name: point.sizes[each] for each in (upper, size)}
            left, right = (
                "undefined" if point.trial.undefined in (side, "") else "defined" for side in ("left", "right")
            )
            reason = f"the shapes do not fit: {index.name} runs to {upper.name}, along an axis of length {size.name}"
            return Finding("wrong", reason, counterexample=Counterexample(values, left, right))
    return None


def _place(search: Search, point: Point, side: str = "") -> str:
    values = values_at(search.judge, point, *([getattr(search.test, side)] if side else []))
    text = ", ".join(f"{name} = {value}" for name, value in values.items())
    return f" at {text}" if 0 < len(text) <= 80 else " at some points" if text else ""


def _conclude(search: Search, special: str | None) -> Finding:
    """`special` is the only case in which the claim was seen to be defined, if there is one."""
    agreeing, degenerate = search.tally(Outcome.AGREES), search.tally(Outcome.DEGENERATE)
    if isinstance(search.test, Maximiser) and degenerate and not search.quick:
        typical = [point for point in degenerate if point.temper == TAME]
        counts = any(region.discrete for region in search.sampler.space.regions.values())
        if (typical and search.test.clamped and not counts) or len(degenerate) == len(search.points):
            return _wrong(search, (typical or degenerate)[0])
    if (
        search.points
        and len(search.tally(Outcome.INFINITE)) == len(search.points)
        and not search.obstacles
        and not search.test.is_order
    ):
        return _wrong(search, search.points[0])
    if doubt := _doubt(search):
        return Finding("unknown", doubt, evidence=_evidence(search))
    if special:
        advice = r"look for a slip, or add the hypothesis that is missing, such as A \succ 0"
        return Finding("unknown", f"the claim seems to be defined only {special}; {advice}", evidence=_evidence(search))
    assuming, sides = [], []
    for side in ("left", "right"):
        if points := [point for point in search.points if point.trial.undefined == side]:
            point = min(points, key=lambda point: (point.temper != ROUND, sum(point.sizes.values())))
            assuming.append(f"the {side} side is defined, which it is not{_place(search, point, side)}")
            sides.append(side)
    if degenerate:
        assuming.append("the data are not so degenerate that the estimate lies on the edge of its domain")
    several = any(point.trial.note == SEVERAL for point in agreeing if point.temper == TAME)
    reason = "no counterexample was found" + f"; {SEVERAL}" * several
    return Finding("holds", reason, tuple(assuming), None, _evidence(search), tuple(sides), search.blind_spot)


def _longest_decimal(search: Search) -> int:
    """The most significant digits that a number with a decimal point has."""
    fractions = [each.value for each in search.test.nodes if isinstance(each, t.Number) and each.value.denominator > 1]
    numbers = [each for each in fractions if 10**100 % each.denominator == 0]
    return max((len((Decimal(each.numerator) / each.denominator).as_tuple().digits) for each in numbers), default=0)


def _doubt(search: Search) -> str | None:
    """Why a search that found nothing is no ground to believe the claim."""
    agreeing, vague = search.tally(Outcome.AGREES), search.tally(Outcome.VAGUE)
    obstacle = search.obstacles[0][1] if search.obstacles else "the sides could not be computed accurately enough"
    ties = [
        point for point in search.tally(Outcome.TIE) if point.temper <= ROUND and (search.test.heavy or not agreeing)
    ]
    if ties := ties + search.touching:
        return f"the sides seem to be equal{_place(search, ties[0])}, where they must differ"
    if unconfirmed := search.tally(Outcome.UNCONFIRMED):
        return f"it seems to fail{_place(search, unconfirmed[0])}, but not by enough to be sure"
    if not agreeing and not vague and not search.obstacles:
        if not search.points:
            return UNSATISFIABLE
        sides = {point.trial.undefined for point in search.points} - {""}
        subject = f"the {sides.pop()} side" if len(sides) == 1 else "the claim"
        hint = "; note that indices count from 1 to the declared size" * search.test.mentions(t.Index, t.Slice)
        return f"{subject} is undefined (or diverges) at every point that was tried{hint}"
    needed = 1 if search.quick or not search.sampler.symbols else 3
    troubled = [sizes for sizes, _ in search.obstacles] + [point.sizes for point in vague if point.temper == TAME]
    if len(agreeing) < needed or len(troubled) > len(agreeing):
        return obstacle
    if all(point.trial.sampled and point.trial.digits for point in agreeing):
        return (
            "the sides could only be compared by sampling, to about 2 digits, which does not tell them from a near miss"
        )
    known = max((point.trial.digits for point in agreeing if point.trial.digits is not None), default=np.inf)
    if search.test.heavy and not search.test.is_order and known < _longest_decimal(search) + 2:
        return f"the sides agree to {known:.0f} digits, too few to tell the decimal from a rounded one; write \\approx"
    # With a size of 1, matrices commute and sums have one term, so agreement there says little.
    for symbol in search.sampler.chooser.symbols:
        if all(point.sizes[symbol] == 1 for point in agreeing) and any(sizes[symbol] > 1 for sizes in troubled):
            return f"{obstacle} for {symbol.name} > 1"
    if not any(min(point.sizes.values(), default=2) > 1 for point in agreeing):
        return obstacle if any(min(sizes.values()) > 1 for sizes in troubled) else None
    return None
