"""The examples in the manual run, and print what it shows."""

import re
import shlex
from pathlib import Path

import pytest

from derive.prover import prove, tables
from derive.reader import read, read_model
from proofs.cli import main

ROOT = Path(__file__).parents[2]
PAGES = ["README.md", "docs/checking.md", "docs/testing.md", "docs/verdicts.md"]


def examples(language):
    found = [
        (page, block)
        for page in PAGES
        for block in re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)
    ]
    return pytest.mark.parametrize("block", [block for _, block in found], ids=[page for page, _ in found])


@examples("python")
def test_python(block, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert re.search(r"\bassert", block)
    exec(block, {})


@examples("console")
def test_console(block, capsys, monkeypatch):
    monkeypatch.chdir(ROOT)
    command, *shown = re.sub(r"(?<!\\)\\\n", "", block).splitlines()
    main(shlex.split(command)[2:])
    printed = [line.rstrip() for line in capsys.readouterr().out.splitlines()]
    assert [line for line in shown if line not in printed] == []


def test_the_rule_on_the_architecture_page_proves_what_it_should(monkeypatch):
    exec(re.search(r"```python\n(.*?)```", (ROOT / "docs/architecture.md").read_text(), re.S)[1], page := {})
    monkeypatch.setitem(tables.PROVERS, "<=", (page["by_increasing_erf"],))
    true, false = (
        read(rf"\operatorname{{erf}}({a}) \le \operatorname{{erf}}({b})", ["a < b"]) for a, b in ("ab", "ba")
    )
    assert "erf is increasing" in [step.reason for step in prove(true.claims[0], true.hypotheses).steps]
    assert prove(false.claims[0], false.hypotheses) is None


def test_each_hypothesis_in_the_notation_page_is_read():
    table = (ROOT / "docs/notation.md").read_text().split("## Hypotheses")[1].split("Random variables are")[0]
    hypotheses = re.findall(r"`([^`]+)`", table)
    assert len(hypotheses) > 25
    for text in hypotheses:
        model = read_model([text])
        assert model.symbols or model.definitions or r"\to" in text, text
