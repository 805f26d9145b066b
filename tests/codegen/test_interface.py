"""What users meet: the command, the text of the module, its checks and its honesty."""

import ast
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from derive.errors import DeriveError
from derive.reader import read_expression, read_function
from numeric.codegen.names import identifier
from numeric.codegen.printing.source import docstring
from numeric.codegen.verification.derivations import check_derivation
from numeric.codegen.verification.inputs import batches
from numeric.codegen.verification.precision import measure_precision
from proofs import fit, generate
from proofs.cli import main
from proofs.generation import InaccuracyWarning

NORMAL = [r"\mu, c \in \mathbb{R}", r"\sigma > 0", r"z \sim \mathcal{N}(\mu, \sigma^2)"]
MEAN = r"m(\mu, \sigma, c) := \mathbb{E}[z \mid z \ge c]"
MANUAL = (Path(__file__).parents[2] / "docs" / "code.md").read_text(encoding="utf-8")


def test_the_command_prints_a_standalone_module_and_a_monte_carlo_check(capsys, tmp_path):
    assert main(["code", MEAN, *(f"--given={each}" for each in NORMAL)]) == 0
    source, report = capsys.readouterr()
    value, estimate, error = map(
        float, re.search(r"is (\S+)\n +by Monte Carlo: (\S+) \(standard error (\S+)\)", report).groups()
    )
    assert 0 < abs(value - estimate) < 5 * error
    imported = {
        (node.module if isinstance(node, ast.ImportFrom) else node.names[0].name).split(".")[0]
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.Import | ast.ImportFrom)
    }
    assert imported - sys.stdlib_module_names == {"numpy", "scipy"}
    exec(source, scope := {})
    assert scope["m"](0, 1, 0) == pytest.approx((2 / np.pi) ** 0.5)
    assert all(each in scope["m"].__doc__ for each in (MEAN, "sigma: scalar", "Worst relative error", "Range tried"))


def test_the_written_tests_pass_and_notice_a_change(tmp_path):
    def run_tests():
        command = [sys.executable, "-B", "-m", "pytest", "-q", "-x", str(tmp_path)]
        return subprocess.run(
            command, capture_output=True, cwd=tmp_path, env=os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        ).returncode

    module = tmp_path / "softplus.py"
    assert main(["code", r"f(x) := \log(1 + e^x)", "--tests", "-o", str(module)]) == 0
    assert run_tests() == 0
    module.write_text("import numpy as np\nf = lambda x: np.log(1 + np.exp(x))\n")
    assert run_tests() == 1


def test_a_file_that_the_user_did_not_name_is_not_replaced(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "test_f.py").write_text("mine")
    assert main(["code", "f(x) := x", "--tests"]) == 2
    assert "test_f.py exists" in capsys.readouterr().err
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [("test_f.py", "mine")]


def test_the_code_is_clean_under_ruff(target, tmp_path):
    pytest.importorskip("ruff")
    given = [r"x_i \in \mathbb{R}^d, \quad i = 1, \dots, n", r"w \in \mathbb{R}^d", "l > 0"]
    formulas = [
        (MEAN, NORMAL),
        (r"f(x, w, l) := (\sum_{i=1}^n \log \Phi(l w^\top x_i), \log \sum_{i=1}^n e^{w^\top x_i})", given),
    ]
    for place, (formula, hypotheses) in enumerate(formulas):
        assert (
            main(
                [
                    "code",
                    formula,
                    "--target",
                    target,
                    "--tests",
                    "-o",
                    str(tmp_path / f"module_{place}.py"),
                    *(f"--given={each}" for each in hypotheses),
                ]
            )
            == 0
        )
    command = [
        sys.executable,
        "-m",
        "ruff",
        "check",
        "--isolated",
        "--no-cache",
        "--line-length=120",
        "--select=E,F,I,B,UP,SIM,C4",
        str(tmp_path),
    ]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout


def test_the_same_formula_gives_the_same_code_in_any_process():
    command = [sys.executable, "-m", "proofs", "code", r"f(a, b) := (\log(\Phi(a) / \Phi(b)), \frac{e^a - 1 - a}{b})"]
    assert (
        len(
            {
                subprocess.run(
                    command, capture_output=True, check=True, env=os.environ | {"PYTHONHASHSEED": seed}
                ).stdout
                for seed in "12"
            }
        )
        == 1
    )


def test_generating_from_several_threads():
    with ThreadPoolExecutor(3) as pool:
        functions = list(pool.map(lambda k: generate(rf"f(x) := \log(1 + e^{{{k} x}})"), (1, 2, 3)))
    assert [function(1000.0) for function in functions] == [1000, 2000, 3000]


@pytest.mark.parametrize(
    ("latex", "name"),
    [(r"\lambda", "lambda_"), ("x'", "x_prime"), (r"\hat{\beta}", "beta_hat"), (r"w_{\text{MAP}}", "w_MAP"), (r"\mathbf{x}", "x"), ("l", "l_"), ("np", "np_"), ("μ", "mu"), ("2", "x2"), ("a); import os", "a_import_os")],
)  # fmt: skip
def test_names_become_identifiers(latex, name):
    assert identifier(latex) == name


def test_names_that_clash_stay_apart():
    function = generate(
        r"f(f, x, \mathbf{x}, \lambda) := f + 10 x + 100 \mathbf{x}_1 + \lambda",
        [r"x \in \mathbb{R}", r"\mathbf{x} \in \mathbb{R}^n"],
    )
    assert function(1, 2, [3], lambda_=4000) == 4321


@pytest.mark.parametrize(
    "text", ['a """; raise SystemExit; """', "ends in \\", "a\rb\x00c\x1b[2J", "\\N{x} \\u12 '''", "x" * 500]
)
def test_any_text_stays_inside_the_docstring(text):
    (statement,) = ast.parse("\n".join(docstring(text))).body
    assert isinstance(statement.value, ast.Constant)


def test_shapes_are_checked():
    function = generate(r"f(A, x) := A x", [r"A \in \mathbb{R}^{m \times n}", r"x \in \mathbb{R}^n"])
    with pytest.raises(ValueError, match=r"x must have the shape \(n,\) = \(3,\), but has \(2,\)"):
        function(np.ones((2, 3)), np.ones(2))
    with pytest.raises(ValueError, match="A must have 2 dimension"):
        function(np.ones(3), np.ones(3))


def test_an_argument_may_be_the_limit_of_a_sum():
    function = generate(r"f(k, x) := \sum_{j=0}^k \frac{x^j}{j!}", [r"k \in \mathbb{N}_0", "x > 0"])
    np.testing.assert_allclose(function([0, 1, 2], 2.0), [1, 3, 5])
    with pytest.raises(ValueError, match="whole number"):
        function(1.5, 2.0)


def test_an_optimum_in_several_variables_has_an_output_for_each():
    function = generate(r"f(a) := \arg\min_{x, y} (x - a)^2 + (y - 2 x)^2")
    assert function(3.0) == pytest.approx((3, 6))


@pytest.mark.parametrize(
    ("formula", "given", "message"),
    [
        ("f(x) := x + y", [], "depends on y"),
        ("x + 1", [], "a function is written"),
        ("f(x) := g(x)", [r"g : \mathbb{R} \to \mathbb{R}"], "arbitrary function"),
        (r"f(x) := \int_0^x t^t \, dt", ["x > 0"], "no closed form"),
        (r"f(x) := \log(-x)", ["x > 0"], "at none of the inputs"),
        ("f(x) := x", ["x > 0", "x < 0"], "satisfies the hypotheses"),
        (r"f(x) := \sum_{i=1}^{1000000000} x^i", [], "too many terms"),
        ("f(x) := x + ((((10^{32})^{32})^{32})^{32})^{32}", [], "at none of the inputs"),
    ],
)
def test_what_cannot_be_generated_is_refused_with_a_reason(formula, given, message):
    with pytest.raises(DeriveError, match=message):
        generate(formula, given)


def test_an_unknown_target_is_refused():
    with pytest.raises(DeriveError, match="numpy, numba, jax, torch"):
        generate("f(x) := x", target="fortran")


def test_a_region_without_an_accurate_form_is_named():
    with pytest.warns(InaccuracyWarning, match="in the region x from"):
        function = generate(r"f(x, y) := \arctan x + \arctan y - \pi")
    assert "NOT ACCURATE EVERYWHERE" in function.source


def test_verification_notices_an_unstable_or_a_wrong_function():
    formula = read_function(r"f(x) := \log(1 + e^x)", [])
    tried = list(batches(formula.parameters, [formula.body], formula.hypotheses))
    assert not measure_precision(lambda x: [np.logaddexp(0, x)], [formula.body], tried, True).failures
    with np.errstate(all="ignore"):
        failures = measure_precision(lambda x: [np.log(1 + np.exp(x))], [formula.body], tried, True).failures
    assert {np.sign(each.arguments[0]) for each in failures} == {-1, 1}
    with pytest.raises(DeriveError, match="ordinary inputs"):
        measure_precision(lambda x: [np.maximum(0, x)], [formula.body], tried, True)


def test_verification_notices_a_wrong_derivation():
    formula, (wrong, _) = read_function(MEAN, NORMAL), read_expression(r"\mu + \sigma \phi(c)", NORMAL)
    with pytest.raises(DeriveError, match="refuted"):
        check_derivation(None, 0, formula.body, wrong, formula.hypotheses, [])


def test_the_manual(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    commands, scripts = (re.findall(rf"```{kind}\n(.*?)```", MANUAL, re.DOTALL) for kind in ("sh", "python"))
    assert commands and scripts
    for command in commands:
        assert main(shlex.split(command.replace("\\\n", ""))[1:]) == 0
    for script in scripts:
        exec(script, {})


def test_a_free_index_makes_the_result_a_family():
    given = [r"x_i \in \mathbb{R}^d, \quad i = 1, \dots, n", r"\mu_k \in \mathbb{R}^d, \quad k = 1, \dots, K"]
    function = generate(r"f(x, \mu) := (\|x_i - \mu_k\|^2, \sum_{j=1}^n (x_j - \mu_k) (x_j - \mu_k)^\top)", given)
    x, mu = np.arange(8.0).reshape(4, 2), np.ones((3, 2)).cumsum(axis=0)
    distances, scatters = function(x, mu)
    np.testing.assert_allclose(distances, ((x[:, None] - mu) ** 2).sum(axis=2))
    np.testing.assert_allclose(scatters, [(x - each).T @ (x - each) for each in mu])


def test_a_numba_module_runs_without_a_file():
    pytest.importorskip("numba")
    exec(generate("f(x) := 2 x", target="numba").source, scope := {})
    assert scope["f"](4) == 8


def test_a_numba_module_runs_where_no_cache_can_be_written(tmp_path):
    pytest.importorskip("numba")
    (tmp_path / "double.py").write_text(generate("f(x) := 2 x", target="numba").source)
    (blocked := tmp_path / "__pycache__").write_text("a file, which stops even the superuser")
    environment = os.environ | dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(blocked))
    script = "import double; print(double.f(4))"
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, env=environment) == b"8.0\n"


def test_a_user_without_a_home_loses_only_the_cache(monkeypatch, tmp_path):
    pytest.importorskip("numba")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", "relative")
    monkeypatch.setattr(os.path, "expanduser", str)
    assert generate("f(x) := 17 x", target="numba")(2) == 34
    assert fit([r"x_i \sim \mathrm{Poisson}(q), \quad i = 1, \dots, n"], {"x": [1, 3]}).parameters == {"q": 2}
    assert not list(tmp_path.iterdir())
