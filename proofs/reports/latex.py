"""A derivation as LaTeX, to paste into a document."""

import re
from collections.abc import Sequence

from proofs.result import Step


def steps_latex(steps: Sequence[Step]) -> str:
    rows = []
    for step in steps:
        notes = [rf"\text{{{_escaped(step.reason)}}}"]
        notes += [rf"\text{{for }} {each}" for each in step.given] + [
            rf"\text{{since }} {each}" for each in step.conditions
        ]
        rows.append(f"  & {step.claim} && " + r",\ ".join(notes))
    return "\\begin{align*}\n" + " \\\\\n".join(rows) + "\n\\end{align*}"


def _escaped(text: str) -> str:
    return re.sub(r"[#$%&_{}]", lambda match: "\\" + match[0], re.sub(r"[\\^~]", " ", text))
