"""Documents as people write and save them, and documents past the limits."""

import json
import re
from pathlib import Path

import pytest

from derive.errors import DeriveError
from proofs.documents import check_document, read_document
from proofs.running.batch import Checker

HOMEWORK = Path(__file__).parent / "homework"
LEFT, TRUE, FALSE = "(a+b)^2", "a^2 + 2ab + b^2", "a^2 + b^2"
SLIP = f"\n\n$$ {LEFT} = {FALSE} $$\n"


@pytest.fixture(scope="module")
def checker():
    with Checker() as running:
        yield running


@pytest.fixture
def write(tmp_path):
    def written(name, text, encoding="utf-8"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(text.encode(encoding))
        return path

    return written


@pytest.fixture
def verdicts(checker):
    def check(path):
        results = check_document(read_document(path), checker.judge_all)
        return ["confirmed" if each.result.accepted else each.result.verdict for each in results]

    return check


def claims(path):
    return ["".join(step.claim.split()) for step in read_document(path).steps]


@pytest.mark.parametrize("labels", sorted(HOMEWORK.glob("*.expect.json")), ids=lambda path: path.name)
def test_homework(labels, checker):
    """The slips are model-labelled."""
    expected = json.loads(labels.read_text())
    document = read_document(str(labels).removesuffix(".expect.json"))
    slips, carried = ({(row.get("cell"), row["line"]) for row in expected[key]} for key in ("wrong", "carried"))
    results = list(check_document(document, checker.judge_all))
    flagged = {each.step.place[1:3] for each in results if each.result.verdict == "wrong"}
    passed = {each.step.place[1:3] for each in results if each.result.accepted}
    in_displays = {step.place[1:3] for step in document.steps if document.blocks[step.block].kind == "display"}
    assert slips <= flagged <= slips | carried
    assert len((flagged | passed) & in_displays) >= 0.9 * expected["steps"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        *[
            (name, rf"\begin{{{environment}}} L &= R \label{{e}} \nonumber \end{{{environment}}}")
            for name in ("a.tex", "a.md")
            for environment in ("align", "align*", "equation", "gather", "multline", "flalign")
        ],
        ("a.tex", r"\begin{eqnarray} L &=& R \end{eqnarray}"),
        ("a.tex", r"\begin{alignat}{2} L &= R \end{alignat}"),
        ("a.tex", r"\begin{equation}\begin{split} L =& R \end{split}\tag{3}\end{equation}"),
        ("a.tex", r"\[\begin{aligned} L &= a^2 + 2ab \\ &+ b^2. \end{aligned}\]"),
        ("a.tex", "% $$x = 1$$\n\\iffalse $$x = 2$$ \\fi \\begin{verbatim}$$x = 3$$\\end{verbatim} $$L = R$$"),
        ("a.md", "$$\n\\begin{align}\nL &= R\n\\end{align}\n$$"),
        ("a.md", "> So\n> $$\n> L\n> = R\n> $$"),
        ("a.md", "1. So\n\n    $$L = R$$"),
        ("a.md", "---\ntitle: $$x = 1$$\n---\n\nTake $$a$$ and $b$.\n\n$$L = R$$"),
        ("a.md", r"\begin{align} L &= a^2 + 2ab \newline &+ b^2 \end{align}"),
        ("a.md", "\\begin{align} L &= a^2 + 2ab \\\\\\\n&+ b^2 \\end{align}"),
        ("a.md", "```{note}\n$$L = R$$\n```"),
        ("a.md", "```math\nL = R\n```"),
        ("a.md", "It costs $5 or $6, `$x = 1$`. <!-- $$x = 2$$ -->\n\n```\n$$x = 3$$\n```\n\n$$L = R$$"),
        ("a.Rmd", "```{r}\nd$x = d$y\n```\n\n$$L = R$$"),
        ("a.qmd", "$$\nL = R\n$$ {#eq-square}"),
        ("a.tex", r"\newcommand{\pow}[2][2]{(#2)^#1} \def\twice#1{2#1} \[ \pow{a+b} = a^2 + \twice{ab} + b^2 \]"),
        ("a.md", "$$\\newcommand{\\s}{a+b}$$\n\n$$(\\s)^2 = R$$"),
    ],
)
def test_ways_to_write_a_step(name, text, write):
    path = write(name, text.replace("L", LEFT).replace("R", TRUE))
    assert claims(path) == ["(a+b)^2=a^2+2ab+b^2"]


def test_subscripts_escaped_for_markdown(write):
    assert claims(write("a.md", r"$$a\_1 + a\_1 = 2 a\_1$$")) == ["a_1+a_1=2a_1"]


def test_a_notebook_counts_its_code_cells_and_does_not_read_them(write):
    cells = [{"cell_type": kind, "source": SLIP.splitlines(keepends=True)} for kind in ("code", "markdown")]
    (step,) = read_document(write("a.ipynb", json.dumps({"cells": cells}))).steps
    assert (step.place.cell, step.place.line) == (2, 3)


@pytest.mark.parametrize("text", ["{", "[]", '{"cells": [1]}'])
def test_a_broken_notebook(text, write):
    with pytest.raises(DeriveError, match="is no notebook"):
        read_document(write("a.ipynb", text))


@pytest.mark.parametrize("name", ["a.tex", "a.md"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "latin-1", "utf-16"])
def test_ways_to_save(name, line_end, encoding, write, verdicts):
    path = write(name, f"Café, naïve.\n\n$$ {LEFT} = {TRUE} $${SLIP}".replace("\n", line_end), encoding)
    assert verdicts(path) == ["confirmed", "wrong"]
    assert read_document(path).blocks[0].text.strip() == "Café, naïve."
    assert [step.place.line for step in read_document(path).steps] == [3, 5]


@pytest.mark.parametrize("name", ["a.tex", "a.md"])
@pytest.mark.parametrize(
    "broken",
    [
        r"$$ x + 1 = \frac{1}{ $$",
        r"\begin{align} x + 1 = \left( y",
        "$$ x + 0 = " + "(" * 10_000 + "x" + ")" * 10_000 + " $$",
        "$$ x + 0 = " + "{" * 10_000 + "x" + "}" * 10_000 + " $$",
        r"$$ \def\a{\a} x + 1 = \a $$",
        r"$$ \def\a#1{\a{#1#1}} x + 1 = \a{x} $$",
    ],
    ids=["brace", "unclosed", "brackets", "braces", "recursion", "doubling"],
)
def test_a_broken_formula_costs_that_formula_alone(name, broken, write, verdicts):
    *others, last = verdicts(write(name, f"{broken}\n\nNext, we expand it.{SLIP}"))
    assert last == "wrong"
    assert "wrong" not in others


def test_a_runaway_macro_is_named(write):
    (note,) = read_document(write("a.tex", r"\def\a{\a\a} $\a$")).notes
    assert r"line 1: the macro \a calls itself" in note


def test_input_keeps_its_macros_and_places(write):
    write("macros.tex", f"\\newcommand{{\\sq}}{{{LEFT}}}\n")
    part = write("parts/one.tex", f"\\input{{macros}}\n$$\\sq = {TRUE}$$")
    document = read_document(write("a.tex", r"\input{macros} \include{parts/one}"))
    assert [(step.left, *step.place[:3]) for step in document.steps] == [(LEFT, str(part), None, 2)]
    assert not document.notes


@pytest.mark.parametrize(
    ("name", "reason"),
    [("../other", "outside"), ("link", "outside"), ("a", "itself"), ("b", "itself"), ("none", "not found")],
)
def test_input_that_is_refused(name, reason, write, verdicts):
    path = write("own/a.tex", rf"\input{{{name}}}{SLIP}")
    write("own/b.tex", r"\input{a}")
    (path.parent / "link.tex").symlink_to(write("other.tex", SLIP))
    (note,) = read_document(path).notes
    assert reason in note
    assert verdicts(path) == ["wrong"]


def test_a_huge_file(write):
    path = write("a.tex", "")
    with path.open("wb") as file:
        file.truncate(200 * 2**20)
    with pytest.raises(DeriveError, match="limit of 2 MB"):
        read_document(path)


def test_settings_give_macros_and_hypotheses(write, verdicts):
    write("derive.toml", "macros = '\\def\\root#1{\\sqrt{#1}}'\ngiven = ['x < 0']")
    assert verdicts(write("a.md", "$$\\root{x^2} = -x$$"))[-1] == "confirmed"


@pytest.mark.parametrize(("base", "verdict"), [("2", "confirmed"), ("e", "wrong")])
def test_settings_fix_a_convention(base, verdict, write, verdicts):
    write("derive.toml", f'log = "{base}"')
    assert verdicts(write("a.md", "Let $x > 0$.\n\n$$\\log(2x) = 1 + \\log x$$"))[-1] == verdict


@pytest.mark.parametrize("text", ["log = 10", "colour = 1", "given = 'x'", "macros = 1", "="])
def test_wrong_settings(text, write):
    write("derive.toml", text)
    with pytest.raises(DeriveError, match=r"derive\.toml"):
        read_document(write("a.md", SLIP))


def test_the_example_in_the_manual(write, verdicts):
    manual = (Path(__file__).parents[2] / "docs" / "documents.md").read_text("utf-8")
    path = write("a.tex", re.search(r"```latex\n(.*?)```", manual, re.DOTALL)[1])
    found = [verdict for verdict in verdicts(path) if verdict != "condition"]
    assert found == ["definition", "confirmed", "wrong", "confirmed"]


@pytest.mark.parametrize("name", ["a.tex", "a.md"])
def test_no_break_spaces(name, write, verdicts):
    text = f"Let $x < 0$.\n\n$$ \\sqrt{{x^2}} = - x $$\n\nNext, we expand it.{SLIP}"
    assert verdicts(write(name, text.replace(" ", "\xa0"))) == ["condition", "confirmed", "wrong"]


def test_boxes_within_boxes_are_one_answer(write):
    assert len(read_document(write("a.tex", "$$a = " + r"\boxed{" * 3000 + "1" + "}" * 3000 + "$$")).answers) == 1


def test_a_short_file_is_not_taken_for_utf_16(write):
    write("macros.tex", r"\def\sq{(a+b)^2}")
    assert claims(write("a.tex", r"\input{macros} $$\sq = (b+a)^2$$")) == ["(a+b)^2=(b+a)^2"]
