"""Verdicts beside Math-Verify's and SymPy's, on the same claims, in one run. Prints Markdown tables.

    python benchmarks/verdicts.py [CASES.jsonl ...]

Each tool has one warm process and sees each claim once. The peers take no hypotheses and only equalities.
"""

import json
import logging
import multiprocessing
import os
import statistics
import subprocess
import sys
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

from proofs import check
from proofs.running.pool import POOL

CASES = Path(__file__).parents[1] / "tests" / "cases"
PEER_SECONDS = 5
Outcome = tuple[bool | None, float]
"""Accepted, rejected or no answer, and the seconds that it took."""

FIRST_VERDICT = {
    "derive": [str(Path(sys.executable).with_name("derive")), "check", "(x + 1)^2 = x^2 + 2x + 1"],
    "Math-Verify": [
        sys.executable,
        "-c",
        "from math_verify import parse, verify; assert verify(parse('$(x + 1)^2$'), parse('$x^2 + 2x + 1$'))",
    ],
    "SymPy": [
        sys.executable,
        "-c",
        "from sympy import simplify; from sympy.parsing.latex import parse_latex as p; assert simplify(p('(x + 1)^2') - p('x^2 + 2x + 1')) == 0",
    ],
    "bare Python": [sys.executable, "-c", "pass"],
    "`derive --help`": [str(Path(sys.executable).with_name("derive")), "--help"],
    "`import proofs`": [sys.executable, "-c", "import proofs"],
}


def math_verify(left: str, right: str) -> bool | None:
    from math_verify import parse, verify

    sides = [parse(f"${side}$", fallback_mode="no_fallback") for side in (left, right)]
    return bool(verify(*sides)) if all(sides) else None


def sympy(left: str, right: str) -> bool | None:
    from sympy import simplify
    from sympy.parsing.latex import parse_latex

    return bool(simplify(parse_latex(left) - parse_latex(right)) == 0)


def timed_peer(peer: Callable[[str, str], bool | None], left: str, right: str) -> Outcome:
    logging.disable()
    warnings.simplefilter("ignore")
    started = time.perf_counter()
    try:
        return peer(left, right), time.perf_counter() - started
    except Exception:
        return None, time.perf_counter() - started


def sides_of(claim: str) -> list[str]:
    """Cut at each `=` outside brackets."""
    depth, sides = 0, [""]
    for character in claim:
        depth += (character in "([{") - (character in ")]}")
        sides[-1:] = [sides[-1], ""] if character == "=" and not depth else [sides[-1] + character]
    return sides


def run_peer(peer: Callable[[str, str], bool | None], cases: list[dict[str, Any]]) -> list[Outcome]:
    outcomes: list[Outcome] = []
    pool = None
    for case in cases:
        if pool is None:
            pool = multiprocessing.get_context("spawn").Pool(1)
            pool.apply(timed_peer, (peer, r"\frac{x^2 - 1}{x - 1}", "x + 1"))
        sides = sides_of(case["claim"])
        try:
            outcomes.append(
                pool.apply_async(timed_peer, (peer, sides[0], sides[-1])).get(PEER_SECONDS)
                if len(sides) > 1
                else (None, 0)
            )
        except multiprocessing.TimeoutError:
            pool.terminate()
            pool = None
            outcomes.append((None, PEER_SECONDS))
    if pool:
        pool.terminate()
    return outcomes


def run_derive(cases: list[dict[str, Any]], fix: bool) -> list[Outcome]:
    check(r"\int_0^1 \sin x \, dx = 1 - \cos 1")
    outcomes: list[Outcome] = []
    for case in cases:
        started = time.perf_counter()
        result = check(case["claim"], case["given"], fix=fix)
        outcomes.append((None if result.verdict == "unknown" else result.accepted, time.perf_counter() - started))
    return outcomes


def median_ms(outcomes: list[Outcome], chosen: list[int]) -> float:
    return 1000 * statistics.median(outcomes[at][1] for at in chosen)


def start_up_seconds(command: list[str]) -> float:
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    times = []
    for _ in range(8):
        started = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True, env=environment)
        times.append(time.perf_counter() - started)
    return statistics.median(times[1:])


def main() -> None:
    files = [Path(name) for name in sys.argv[1:]] or sorted(CASES.glob("*.jsonl"))
    cases = [case for file in files for case in map(json.loads, file.read_text().splitlines()) if "truth" in case]
    truths = [case["truth"] for case in cases]
    ours = run_derive(cases, fix=False)
    POOL.stop()  # so that the second pass finds nothing cached
    tools = {"derive": ours, "derive, with fixes": run_derive(cases, fix=True)}
    peers = {"Math-Verify": run_peer(math_verify, cases), "SymPy": run_peer(sympy, cases)}

    print(
        f"| {len(cases)} claims, {sum(truths)} true | true accepted | false accepted | true rejected | no answer | median | 95% |"
    )
    print("|---|---|---|---|---|---|---|")
    for name, outcomes in (tools | peers).items():
        pairs = [(truth, accepted) for truth, (accepted, _) in zip(truths, outcomes, strict=True)]
        counts = [pairs.count(pair) for pair in ((True, True), (False, True), (True, False))]
        times = sorted(1000 * seconds for accepted, seconds in outcomes if accepted is not None or name in tools)
        silent = sum(accepted is None for accepted, _ in outcomes)
        print(
            f"| {name} | {' | '.join(map(str, counts))} | {silent} | {statistics.median(times):.0f} ms | {times[int(0.95 * len(times))]:.0f} ms |"
        )

    print(
        "\n| median time, over | claims | peer | derive | ratio | with fixes | ratio |\n|---|---|---|---|---|---|---|"
    )
    for name, outcomes in peers.items():
        answered = [at for at, (accepted, _) in enumerate(outcomes) if accepted is not None]
        accepted = [at for at in answered if outcomes[at][0] and truths[at]]
        for what, chosen in (("claims that it answers", answered), ("true claims that it accepts", accepted)):
            theirs = median_ms(outcomes, chosen)
            own = [
                f"{median_ms(each, chosen):.0f} ms | {theirs / median_ms(each, chosen):.1f}×" for each in tools.values()
            ]
            print(f"| {name}: {what} | {len(chosen)} | {theirs:.0f} ms | {' | '.join(own)} |")

    print("\n| process start to the first verdict, or to the end | time |\n|---|---|")
    for name, command in FIRST_VERDICT.items():
        print(f"| {name} | {start_up_seconds(command):.2f} s |")


if __name__ == "__main__":
    main()
