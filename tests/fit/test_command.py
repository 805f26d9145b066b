"""`derive fit`, the page that describes it, and the experiments."""

import json
import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from proofs.cli import main

ROOT = Path(__file__).parents[2]
MODELS = ROOT / "examples" / "models"


@pytest.fixture
def points(tmp_path):
    x = np.random.default_rng(0).normal(size=(100, 2)) + np.repeat([[0, 0], [6, 6]], [30, 70], axis=0)
    np.savetxt(tmp_path / "x.csv", x, delimiter=",", header="a,b", comments="")
    np.savez(tmp_path / "x.npz", x=x)
    return ["fit", "--given-file", str(MODELS / "gaussian-mixture.txt"), "--restarts", "2"]


def test_json_from_csv_and_npz(points, tmp_path, capsys):
    results = []
    for rest in (["--bind", "x=a,b", str(tmp_path / "x.csv")], [str(tmp_path / "x.npz")]):
        assert main([*points, "--set", "K=1..3", "--json", *rest]) == 0
        results.append(json.loads(capsys.readouterr().out))
    assert results[0] == results[1]
    assert sorted(results[0]["parameters"]["pi"]) == pytest.approx([0.3, 0.7])
    assert (results[0]["set"], results[0]["converged"], len(results[0]["comparison"])) == ({"K": 2}, True, 3)
    assert results[0]["trace"][-1] == results[0]["log_likelihood"]
    assert len(results[0]["trace"]) == results[0]["iterations"] + 1


def test_steps_code_and_plot(points, tmp_path, capsys):
    pytest.importorskip("matplotlib")
    files = ["--code", str(tmp_path / "em.py"), "--plot", str(tmp_path / "fit.png")]
    assert main([*points, "--set", "K=2", "--steps", *files, str(tmp_path / "x.npz")]) == 0
    printed = capsys.readouterr().out
    assert r"M-step  \Sigma_k \leftarrow" in printed
    assert "lower is better" in printed
    assert callable(runpy.run_path(str(tmp_path / "em.py"))["step"])
    assert (tmp_path / "fit.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(("rest", "message"), [
    (["--set", "K"], "NAME=VALUE"),
    (["--set", "K=two"], "takes a number"),
    (["--set", "K=1..999999", "--bind", "x=a"], "can be compared"),
    (["--set", "K=2", "--bind", "x=a,bb"], "did you mean b?"),
    (["--set", "K=2", "--bind", "x=log(a)"], "log(a) is undefined in line"),
    (["--set", "K=2", "--bind", "x=a", "--where", "a>99"], "no row"),
    (["--set", "K=2", "--bind", "x=a", "--censored", "a>0"], r"\min(z_i, c_i)"),
    (["--set", "K=2", "--bind", "x=a", "--iterations", "-1"], "whole number"),
])  # fmt: skip
def test_wrong_calls(points, tmp_path, capsys, rest, message):
    assert main([*points, *rest, str(tmp_path / "x.csv")]) == 2
    assert message in capsys.readouterr().err


def test_a_second_run_derives_nothing(points, tmp_path):
    arguments = [*points, "--set", "K=2", str(tmp_path / "x.npz")]
    script = f"import sys, proofs.cli as cli; cli.main({arguments!r}); print('derive.prover' in sys.modules)"
    runs = [
        subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
        for _ in range(2)
    ]
    assert runs[1].endswith("False\n")
    assert runs[0].splitlines()[:-1] == runs[1].splitlines()[:-1]


def test_the_manual_runs(monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    page = (ROOT / "docs" / "fitting.md").read_text()
    command, shown = re.search(r"```sh\n(derive fit .*?)```\s*```text\n(.*?)```", page, re.DOTALL).groups()
    assert main(shlex.split(command.replace("\\\n", " "))[1:]) == 0
    printed = capsys.readouterr().out
    assert all(line in printed for line in shown.splitlines() if re.match(r" *(w\[|sigma|log-likelihood|BIC)", line))
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], names := {})
    assert names["best"].fixed["K"] == 2


@pytest.mark.parametrize(("script", "finding"), [
    ("bic_sample_size", "\n10 "),
    ("mixture_selection", "n = 400: K = 4"),
    ("censored_regression", "least squares, failures only"),
    ("nips_topics", "K = 10: each topic"),
    ("mnist_pca", "not centred"),
    ("bayesian_regression", "degree 3"),
    ("laplace_classification", "alpha 0.1"),
])  # fmt: skip
def test_experiment(script, finding, tmp_path, monkeypatch, capsys):
    pytest.importorskip("sklearn" if script == "mnist_pca" else "matplotlib")
    monkeypatch.syspath_prepend(ROOT / "examples")
    monkeypatch.setattr(sys, "argv", [script, "--quick", "--out", str(tmp_path)])
    runpy.run_path(str(ROOT / "examples" / f"{script}.py"), run_name="__main__")
    assert finding in capsys.readouterr().out
    assert len(list(tmp_path.glob("*.png"))) == 1
