"""A garbled document is read or refused, and never ends in a traceback."""

import json
import random
from contextlib import suppress
from pathlib import Path

import pytest

from derive.errors import DeriveError
from proofs.documents import check_document, read_document
from proofs.result import Result

SAMPLES = [path.read_text("utf-8") for path in sorted((Path(__file__).parent / "homework").glob("*.[tm][ed]*"))]
SPLINTERS = [
    *r"""$ $$ \[ \] \( \) { } ( ) [ ] & \\ = &= := \le < \propto \implies ^ _ | \| , . ' % # ` ``` <!-- --> \sim \in
    \begin{align} \end{align} \begin{cases} \end{cases} \begin{alignat} \boxed{ \text{ \frac \sum_ \left( \right)
    \underbrace{ \tag{ \def\a \a \newcommand{\b}[1] \b #1 \let \input{ \verb \iffalse \pdv \section{ \item \quad
    \begin{enumerate} %derive: <!--derive: p(x|z) \mathbb{E} \nabla \partial \dots 0 where Let é""".split(),
    *["\n", "\n\n", " ", "\n# ", "\n> ", "\n```math\n", "\n---\n", "\n\n$$", "$$\n\n", "\ue001", "\ue003", "⟦0⟧"],
]


def garbled(seed, folder, longest=400):
    draw = random.Random(seed)
    lines = draw.choice(SAMPLES).splitlines(keepends=True)
    text = "".join(lines[draw.randrange(len(lines)) :])[: draw.randrange(longest)]
    for _ in range(draw.randrange(1, 7)):
        at = draw.randrange(len(text) + 1)
        text = text[:at] + draw.choice(SPLINTERS) + text[at + draw.choice([0, 0, 1, 5, 20]) :]
    path = folder / f"garbled{draw.choice(['.tex', '.tex', '.md', '.md', '.ipynb'])}"
    notebook = {"cells": [{"cell_type": "markdown", "source": [text]}]}
    path.write_text(json.dumps(notebook) if path.suffix == ".ipynb" else text, encoding="utf-8")
    return path


def read_and_check(path, verdict):
    with suppress(DeriveError):
        document = read_document(path)
        results = check_document(document, lambda cases: (Result(verdict) for _ in cases))
        assert tuple(each.step for each in results) == document.steps
        for step in document.steps:
            assert step.place.column <= len(document.source_line(step.place)) + 1


@pytest.mark.parametrize("verdict", ["unknown", "wrong"])
def test_garbled_documents(verdict, tmp_path):
    for seed in range(250):
        read_and_check(garbled(f"{verdict} {seed}", tmp_path), verdict)
