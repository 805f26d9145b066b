"""Names for steps that say what each holds."""

from collections.abc import Collection, Iterable, Mapping

from numeric.codegen.names import Names
from numeric.codegen.planning.steps import Step
from numeric.codegen.terms.core import Term
from numeric.codegen.terms.operations import OPERATIONS

_NOUNS = {
    "add": "combination", "mul": "product", "contract": "product", "sum": "total", "rows": "block", "gather": "picked",
    "logdet": "log_det", "detsign": "det_sign", "delta": "identity", "position": "index", "nonzeros": "entries",
    **dict.fromkeys(("solve", "cholesky_solve"), "solution"), "forward": "whitened",
    "branch": "piece", "stored": "whole",
}  # fmt: skip


def names_for(steps: Iterable[Step], wanted: Mapping[str, str], taken: Collection[str]) -> dict[str, str]:
    """By provisional name. Those that are `wanted` are handed out first."""
    names, final = Names(taken), dict[str, str]()
    for step in sorted(steps, key=lambda step: step.name not in wanted):
        final[step.name] = names.new(wanted.get(step.name) or _noun(step.term, final, taken))
    return final


def _noun(term: Term, final: Mapping[str, str], arguments: Collection[str]) -> str:
    subjects = [final.get(arg.data, arg.data) for arg in term.args if arg.op == "stored"]
    brief = len(subjects) == len(term.args) and all(len(each) < 14 and each[0] != "#" for each in subjects)
    if term.op == "rows" and brief:
        return f"{subjects[0]}_block"
    if term.op == "add" and len(term.args) == 2 and term.args[0].coefficient * term.args[1].coefficient < 0:
        return "difference"
    if term.op == "mul" and any(power < 0 for _, power in term.factors):
        return "ratio"
    if term.op == "mul" and [power for _, power in term.factors] == [2]:
        return "square"
    if term.op == "mul" and brief and term.data == (-1, (1,)):
        return f"minus_{subjects[0]}"
    if term.op == "contract" and term.args[0] == term.args[1]:
        return "sum_of_squares"
    noun = OPERATIONS[term.op].noun if term.op in OPERATIONS else _NOUNS.get(term.op, term.op)
    is_call_on_argument = brief and len(subjects) == 1 and subjects[0] in arguments and term.op not in ("add", "mul")
    return f"{noun}_{subjects[0]}" if is_call_on_argument else noun
