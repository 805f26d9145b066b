"""Whatever the rules prove or derive for random bounds, optima and limits, the numbers do not refute."""

import random
from dataclasses import replace

import pytest

from derive.prover import answer, prove
from derive.reader import ReadError, read
from derive.tree.problem import Claim
from numeric.oracle import examine

DOMAINS = (
    r"# \in \mathbb{R}", "# > 0", r"# \ge 0", r"# \in [0, 1]", "0 < # < 1", "# < 0", r"# \le 0", r"# \ne 0",
    r"# \in \mathbb{N}_0", r"# \in \mathbb{Z}", r"# \in \{0, 1\}",
)  # fmt: skip
FORMS = (
    "(@ + #)", "(@ - #)", r"@ \cdot #", r"\frac{@}{#}", "(@)^2", "(@)^{#}", "e^{-@}", r"\log(@)", r"\sqrt{@}",
    r"\left|@\right|", r"\max(@, #)", r"\tanh(@)",
)  # fmt: skip
PROBLEMS = {
    "bounds": (r"@ \le #", "@ < #", "0 < @ + #"),
    "optima": (r"\arg\max_x (@ - #) = ?", r"\arg\min_x (@ + #) = ?", r"\min_x (@ + #) = ?"),
    "limits": (r"\lim_{x \to \infty} (@ + #) = ?", r"\lim_{x \to 0^+} \frac{@}{#} = ?", r"\lim_{x \to a} @ = ?"),
}


def filled(form, depth, chooser):
    def formula():
        return filled(chooser.choice(FORMS), chooser.randrange(depth), chooser) if depth else chooser.choice("xxa12")

    return form.replace("@", formula()).replace("#", formula())


@pytest.mark.parametrize("kind", PROBLEMS)
def test_nothing_that_is_shown_is_refuted(kind):
    chooser, shown = random.Random(0), 0
    for _ in range(40 if kind == "bounds" else 150):  # a search that fails spends its whole budget
        given = [chooser.choice(DOMAINS).replace("#", name) for name in ("a" if kind == "limits" else "ax")]
        text = filled(chooser.choice(PROBLEMS[kind]), chooser.randint(1, 2), chooser)
        try:
            problem = read(text, given)
        except ReadError:
            continue
        hypotheses, question = problem.hypotheses, problem.question
        if found := answer(question, hypotheses) if question else prove(problem.claims[0], hypotheses):
            claim = Claim("=", question.subject, found.expr) if question else problem.claims[0]
            narrowed = replace(hypotheses, facts=hypotheses.facts + found.assuming)
            assert examine(claim, narrowed, effort="quick").status != "wrong", (text, given)
            shown += 1
    assert shown >= 10
