"""Random array formulas: whatever is rewritten and reordered, the value stays the oracle's."""

import random

import numpy as np
import pytest

from derive.reader import read_function
from numeric.codegen import Output
from numeric.oracle import draw_point, evaluate

GIVEN = [r"X \in \mathbb{R}^{n \times d}", r"u \in \mathbb{R}^n", r"v \in \mathbb{R}_+^n", r"w \in \mathbb{R}^d", r"S \in \mathbb{R}^{d \times d}", r"S \succ 0", r"A \in \mathbb{R}^{d \times d}", "s > 0", r"y \in \{0, 1\}^n"]  # fmt: skip
LEAVES = {
    "11": ["s", "2", "n", "u_1", "A_{1d}"], "n1": ["u", "v", "y", r"\mathbf{1}_n", "X_{:,1}"], "d1": ["w"], "nd": ["X"],
    "dd": ["S", "A", "S^{-1}", "I_d", "(s I_d + X^T X)^{-1}"], "nn": ["I_n", r"\operatorname{diag}(v)", r"(\operatorname{diag}(v) + X S X^T)^{-1}"],
}  # fmt: skip
FUNCTIONS = [r"\exp(@ / 9)", r"\Phi(@)", r"\operatorname{sigmoid}(@)", r"\operatorname{softplus}(@)", r"\log \Phi(@)", r"\sin(@)", r"\max(@, 0)", r"(@) \odot (@)"]  # fmt: skip


def formula(rng, shape, depth):
    def part(of=shape):
        return f"({formula(rng, of, depth - 1)})"

    if not depth or rng.random() < 0.1:
        return rng.choice(LEAVES[shape]) if shape in LEAVES else f"({rng.choice(LEAVES[shape[::-1]])})^T"
    (rows, columns), inner = shape, rng.choice("1nd")
    options = [
        lambda: f"{part()} {rng.choice('+-')} {part()}",
        lambda: part(rows + inner) + part(inner + columns),
        lambda: part(rows + inner) + part(inner + columns),
        lambda: part("11") + part(),
        lambda: rf"{part(shape[::-1])}^\top",
        lambda: rng.choice(FUNCTIONS).replace("@", part()),
    ]
    size, index = rng.choice("nd"), "ijklm"[depth]
    if shape == "11":
        options += [
            lambda: rf"\operatorname{{tr}}{part(size * 2)}",
            lambda: rf"\|{part(size + '1')}\|^2",
            lambda: rf"\log \sum_{{{index}=1}}^{size} \exp({part(size + '1')}_{index})",
            lambda: rf"\sum_{{{index}=1}}^{size} {part(size * 2)}_{{{index}{index}}} {part(size + '1')}_{index}",
            lambda: rf"\log \det(s I_{size} + @ @^\top)".replace("@", part(size + inner)),
        ]
    elif columns == "1":
        options += [lambda: rf"\operatorname{{softmax}}{part()}", lambda: rf"\operatorname{{diag}}{part(rows * 2)}"]
    elif rows == columns:
        options += [
            lambda: rf"\operatorname{{diag}}{part(rows + '1')}",
            lambda: rf"(I_{rows} + @ @^\top)^{{-1}}".replace("@", part(rows + inner)),
        ]
    return rng.choice(options)()


def check(unverified, seed, target):
    rng = random.Random(seed)
    text = formula(rng, rng.choice(["11", "11", "n1", "d1", "nd", "dd", "nn"]), 3)
    read = read_function(f"f(X, u, v, w, S, A, s, y) := {text}", GIVEN)
    function = unverified(read, [Output("value", read.body)], target)
    for sizes in {"n": 7, "d": 3}, {"n": 2, "d": 5}:
        point = draw_point(read.hypotheses, sizes=sizes, seed=seed)
        true, found = evaluate(read.body, point).value, function(*(point[each] for each in read.parameters))
        assert np.shape(found) == true.shape, text
        np.testing.assert_allclose(found, true, rtol=0, atol=1e-8 * (1 + np.abs(true).max()), err_msg=text)


@pytest.mark.parametrize(("library", "count"), [("numpy", 80), ("torch", 25), ("numba", 4)])
def test_random_formulas(unverified, library, count):
    pytest.importorskip(library)
    for seed in range(count):
        check(unverified, seed, library)
