"""Laws of algebra and calculus, filled with random formulas, and their mutants. NumPy alone decides which are false.

Run as a script for a long run: python tests/proofs/test_generated_claims.py 10000
"""

import random
import re
import sys
from collections import Counter

import numpy as np

from proofs.result import Case
from proofs.running.batch import Checker

GIVEN = (r"a, b \in \mathbb{R}", "c > 0", r"x, y \in \mathbb{R}^n", r"A, B \in \mathbb{R}^{n \times n}")

# One notation for both readers: s, v and M are holes for a scalar, a vector and a matrix.
FORMS = {
    "s": [("a", "a"), ("b", "b"), ("c", "c"), ("2", "2.0"), ("n", "n"), ("<s> + <s>", "<s> + <s>"), ("<s> - <s>", "<s> - <s>"), (r"<s> \cdot <s>", "<s> * <s>"),
          (r"\frac{<s>}{c}", "<s> / c"), ("<s>^2", "<s>**2"), (r"\sin <s>", "np.sin(<s>)"), (r"\log(1 + <s>^2)", "np.log(1 + <s>**2)"), ("|<s>|", "abs(<s>)"),
          (r"<v>^\top <v>", "<v> @ <v>"), (r"\operatorname{tr} <M>", "np.trace(<M>)"), (r"\sum_{i=1}^n <v>_i", "<v>.sum()")],
    "v": [("x", "x"), ("y", "y"), ("<v> + <v>", "<v> + <v>"), ("<s> <v>", "<s> * <v>"), ("<M> <v>", "<M> @ <v>"), (r"<v> \odot <v>", "<v> * <v>")],
    "M": [("A", "A"), ("B", "B"), (r"<M>^\top", "<M>.T"), ("<M> <M>", "<M> @ <M>"), ("<M> - <M>", "<M> - <M>"), (r"<v> <v>^\top + c I", "np.outer(<v>, <v>) + c * np.eye(n)")],
}  # fmt: skip
# A left side, its right side, and mutants of that: a sign, a factor, a transpose, an index, an order.
LAWS = [
    ("(#s1 + #s2)^2", [("#s1^2 + 2 #s1 #s2 + #s2^2", "s1**2 + 2*s1*s2 + s2**2"), ("#s1^2 + #s1 #s2 + #s2^2", "s1**2 + s1*s2 + s2**2")]),
    (r"\cos(#s1 + #s2)", [(r"\cos #s1 \cos #s2 - \sin #s1 \sin #s2", "np.cos(s1 + s2)"), (r"\cos #s1 \cos #s2 + \sin #s1 \sin #s2", "np.cos(s1 - s2)")]),
    (r"\max(#s1, #s2)", [(r"\frac{#s1 + #s2 + |#s1 - #s2|}{2}", "max(s1, s2)"), (r"\frac{#s1 + #s2 - |#s1 - #s2|}{2}", "min(s1, s2)")]),
    (r"(#M1 #M2)^\top", [(r"#M2^\top #M1^\top", "M2.T @ M1.T"), (r"#M1^\top #M2^\top", "M1.T @ M2.T")]),
    (r"#v1^\top #M1 #v2", [(r"\operatorname{tr}(#M1 #v2 #v1^\top)", "v1 @ M1 @ v2"), (r"\operatorname{tr}(#M1 #v1 #v2^\top)", "v2 @ M1 @ v1")]),
    (r"\operatorname{tr}(#M1 #M2)", [(r"\sum_{j=1}^n \sum_{k=1}^n #M1_{jk} #M2_{kj}", "(M1 * M2.T).sum()"), (r"\sum_{j=1}^n \sum_{k=1}^n #M1_{jk} #M2_{jk}", "(M1 * M2).sum()")]),
    (r"\|#v1 - #v2\|^2", [(r"\|#v1\|^2 - 2 #v1^\top #v2 + \|#v2\|^2", "(v1 - v2) @ (v1 - v2)"), (r"\|#v1\|^2 + 2 #v1^\top #v2 + \|#v2\|^2", "(v1 + v2) @ (v1 + v2)")]),
    (r"\det(#s1 #M1)", [(r"#s1^n \det #M1", "s1**n * np.linalg.det(M1)"), (r"#s1 \det #M1", "s1 * np.linalg.det(M1)")]),
    (r"\left. \nabla_w (w^\top #M1 w) \right|_{w = #v1}", [(r"(#M1 + #M1^\top) #v1", "(M1 + M1.T) @ v1"), ("2 #M1 #v1", "2 * M1 @ v1")]),
    (r"\int_0^1 (#s1 + #s2 t^2) \, dt", [(r"#s1 + \frac{#s2}{3}", "s1 + s2 / 3"), (r"#s1 + \frac{#s2}{2}", "s1 + s2 / 2")]),
    (r"\mathbb{E}_{z \sim \mathcal{N}(#s1, c)}[(z - #s2)^2]", [("c + (#s1 - #s2)^2", "c + (s1 - s2)**2"), ("c^2 + (#s1 - #s2)^2", "c**2 + (s1 - s2)**2")]),
    (r"\arg\min_t \left( c (t - #s1)^2 + 2 #s2 t \right)", [(r"#s1 - \frac{#s2}{c}", "s1 - s2 / c"), (r"#s1 + \frac{#s2}{c}", "s1 + s2 / c")]),
]  # fmt: skip


def formula(kind, depth, rng):
    text, code = rng.choice([form for form in FORMS[kind] if depth or "<" not in form[0]])
    for hole in re.findall(r"<(\w)>", text):
        inner_text, inner_code = formula(hole, depth - 1, rng)
        text, code = text.replace(f"<{hole}>", inner_text, 1), code.replace(f"<{hole}>", inner_code, 1)
    return rf"\left( {text} \right)", f"({code})"


def differ(one, other, holes):
    for n in (1, 3, 4):
        rng = np.random.default_rng(n)
        names = {"np": np, "n": n, "a": rng.normal(), "b": rng.normal(), "c": rng.exponential() + 0.1}
        names |= {name: rng.normal(size=n) for name in "xy"} | {name: rng.normal(size=(n, n)) for name in "AB"}
        names |= {name: eval(code, names) for name, (_, code) in holes.items()}
        left, right = eval(one, names), eval(other, names)
        if np.abs(left - right).max() > 1e-6 * (1 + np.abs(left).max()):
            return True
    return False


def generated(count):
    """Pairs of a claim and its truth. A mutant that seems to keep the value is left out."""
    rng, claims = random.Random(0), {}
    while len(claims) < count:
        left, ((right, value), (mutant, changed)) = rng.choice(LAWS)
        holes = {name: formula(name[0], rng.randint(1, 2), rng) for name in sorted(set(re.findall(r"#(\w\d)", left)))}
        for side, truth in [(right, True), *([(mutant, False)] * differ(value, changed, holes))]:
            claims[re.sub(r"#(\w\d)", lambda match, holes=holes: holes[match[1]][0], f"{left} = {side}")] = truth
    return list(claims.items())[:count]


def outcomes(count):
    claims = generated(count)
    with Checker() as checker:
        results = checker.judge_all(Case(claim, GIVEN, mend=False) for claim, _ in claims)
        return [(claim, truth, result.verdict) for (claim, truth), result in zip(claims, results, strict=True)]


def unsound(found):
    return [claim for claim, truth, verdict in found if verdict != "unknown" and (verdict != "wrong") != truth]


def test_no_verdict_is_unsound():
    found = outcomes(240)
    assert unsound(found) == []
    assert sum(verdict == "unknown" for *_, verdict in found) <= 8


if __name__ == "__main__":
    found = outcomes(int(sys.argv[1]))
    print(Counter((truth, verdict) for _, truth, verdict in found), *unsound(found), sep="\n")
    print(*[f"unknown: {claim}" for claim, _, verdict in found if verdict == "unknown"][:10], sep="\n")
