import csv
import json

import pytest

from proofs.cli import main
from proofs.documents import read_document
from proofs.grading.key import problem_number

KEY = r"""
# Problem 1 (2 points)
Let $\lambda > 0$ and $X \sim \mathrm{Exponential}(\lambda)$.
$$ \mathbb{E}[X^2] = \boxed{\frac{2}{\lambda^2}} $$

# Problem 2
Let $a, b \in \mathbb{R}$.
$$ \frac{d}{da} (a - b)^2 = \boxed{2 (a - b)} $$
(3 points)
"""
RIGHT = r"$$ \frac{d}{da} (a - b)^2 = \boxed{2a - 2b} $$"


def submission(first, second=RIGHT):
    return f"## Q1\nLet $\\lambda > 0$ and $X \\sim \\mathrm{{Exponential}}(\\lambda)$.\n{first}\n\n## Q2\n{second}\n"


def grade(folder, submissions, *options, key=KEY):
    (folder / "key.md").write_text(key)
    (folder / "class").mkdir(exist_ok=True)
    for name, text in submissions.items():
        (folder / "class" / name).write_text(text)
    assert main(["grade", str(folder / "key.md"), str(folder / "class"), "--out", str(folder / "out"), *options]) == 0
    with (folder / "out" / "marks.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize(
    ("answer", "mark"),
    [
        (r"$$ \mathbb{E}[X^2] = \boxed{2 \lambda^{-2}} $$", "2"),
        (r"$$ \mathbb{E}[X^2] = \frac{1}{\lambda^2} + \frac{1}{\lambda^2} $$", "2"),
        (r"Define $m := 1 / \lambda$. $$ \mathbb{E}[X^2] = \boxed{2 m^2} $$", "2"),
        (r"$$ \mathbb{E}[X^2] = \boxed{\lambda^{-2}} $$", "0"),
        (r"$$ \boxed{\mathbb{E}[X \cdot X]} $$", "0"),
        (r"Define $m := \int_0^\infty x^2 \lambda e^{-\lambda x} \, dx$. $$ \mathbb{E}[X^2] = \boxed{m} $$", "0"),
        (r"Define $\lambda := 1$. $$ \mathbb{E}[X^2] = \boxed{2} $$", "0"),
        (r"<!-- derive: \lambda < 1 --> $$ \mathbb{E}[X^2] = \boxed{2 / \min(\lambda, 1)^2} $$", "0"),
        (r"$$ \mathbb{E}[X^2] = \boxed{\frac{2 \sqrt{\lambda - 1}^2}{\lambda^2 (\lambda - 1)}} $$", "0"),
        ("I ran out of time.", "0"),
        (r"$$ \mathbb{E}[X^2] = \boxed{\zork{2}} $$", ""),
        (r"$$ \mathbb{E}[X^2] = \boxed{2 \theta^2} $$", ""),
        (r"$$ \boxed{1 / \lambda^2} $$ or $$ \boxed{2 / \lambda^2} $$", ""),
    ],
)
def test_an_answer_is_marked_under_the_keys_hypotheses(tmp_path, answer, mark):
    (row,) = grade(tmp_path, {"a.md": submission(answer)})
    assert (row["Problem 1"], row["Problem 2"], row["out of"]) == (mark, "3", "5")
    assert row["set aside"] == ("2" if mark == "" else "0")


def test_the_commonest_slip_is_counted_and_each_gets_a_report(tmp_path):
    slip = submission("", r"$$ \frac{d}{da} (a - b)^2 = \boxed{a - b} $$")
    rows = grade(tmp_path, {"a.md": slip, "b.md": slip, "c.md": submission(""), "d.ipynb": "{broken"})
    assert [(row["points"], row["set aside"]) for row in rows] == [("0", "0"), ("0", "0"), ("3", "0"), ("0", "5")]
    assert "2 × Problem 2: the right side needs a factor 2" in (tmp_path / "out" / "summary.txt").read_text()
    assert all("<math" in (tmp_path / "out" / row["report"]).read_text() for row in rows[:3])


def test_a_second_run_grades_only_what_changed(tmp_path):
    grade(tmp_path, {"a.md": submission(""), "b.md": submission("")})
    for record in (tmp_path / "out" / ".progress").iterdir():
        saved = json.loads(record.read_text())
        saved["grade"]["note"] = "kept"
        record.write_text(json.dumps(saved))
    rows = grade(tmp_path, {"b.md": submission("", "No idea.")})
    assert [row["notes"].startswith("kept") for row in rows] == [True, False]


def test_a_part_that_is_handed_in_late_is_graded(tmp_path):
    (tmp_path / "class" / "a").mkdir(parents=True)
    (before,) = grade(tmp_path, {"a/main.tex": r"\section*{Problem 2} \input{part}"})
    (after,) = grade(tmp_path, {"a/part.tex": RIGHT})
    assert (before["points"], after["points"]) == ("0", "3")


def test_a_cell_is_never_a_formula(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "key.md").write_text(KEY)
    (tmp_path / "=SUM(1).md").write_text(submission(""))
    main(["grade", "key.md", "=SUM(1).md"])
    assert "\n'=SUM(1).md," in (tmp_path / "grades" / "marks.csv").read_text()


@pytest.mark.parametrize(
    "headings",
    [("Homework 3", "Problem 2 (5 points)", "(b)"), ("Q2b",), ("2. A normal tail", "Part b"), ("Exercise 2(b)",)],
)
def test_headings_match_by_their_numbers(headings):
    assert problem_number(headings) == ("2", "b")


@pytest.mark.parametrize(
    ("key", "answer", "marks"),
    [
        (r"$\boxed{\log 2}$", r"$\boxed{\ln 2 \approx 0.693}$", ["1"]),
        (r"$I = \boxed{\log 2 \approx 0.693}$", r"$\boxed{-\log(1/2)}$", ["1"]),
        (r"$\boxed{\log 2}$", r"$\boxed{0.693}$", [""]),
        (r"$\boxed{\log 2}$", r"$\boxed{0.5}$", ["0"]),
        (r"$\boxed{\log 2}$", r"$\boxed{[\log(1+x)]_0^1}$", [""]),
        (r"$\boxed{x^2 / 12}$", r"The variance is $\frac{x^2}{12}$.", ["1"]),
        (r"$\boxed{x^2}$", r"$\boxed{x^2, \quad x > 0}$", [""]),
        (r"$\boxed{2}$", r"$\boxed{x = 1 \text{ or } x = 2}$", [""]),
        (r"$\boxed{2}$", r"$\boxed{f(a, b) = \max(1, 2).}$", ["1"]),
        (r"$\boxed{2}$", r"$a = \boxed{1}$, $b = \boxed{2}$, $c = \boxed{3}$", [""]),
        (r"$b = \boxed{2}$", r"$a = \boxed{1}$, $b = \boxed{2}$", ["1"]),
        (r"$\boxed{x \le 5}$", r"$\boxed{x \ge 5}$", [""]),
        (r"$\boxed{x \le 5}$", r"$\boxed{x \leq 10 / 2}$", ["1"]),
        (r"$m = \boxed{1}$ and $v = \boxed{2}$", r"$m = \boxed{2}$ and $v = \boxed{1}$", ["0", "0"]),
        (r"$\boxed{2}$", "# Answer\n$\\boxed{2}$", [""]),
    ],
)
def test_no_mark_is_unearned_or_unfair(tmp_path, key, answer, marks):
    (row,) = grade(tmp_path, {"a.md": f"# Problem 1\n{answer}\n"}, key=f"# Problem 1\n{key}\n")
    assert [mark for name, mark in row.items() if name.startswith("Problem")] == marks


def test_each_student_has_one_row_and_only_their_own_work(tmp_path):
    (tmp_path / "class" / "a").mkdir(parents=True)
    files = {"a/main.tex": r"\section*{Problem 2} \input{part}", "a/part.tex": RIGHT, "a/main.pdf": ""}
    files |= {"b.tex": rf"\section*{{Problem 2}} {RIGHT}", "b.pdf": "", "c.tex": r"\input{b}", "d.pdf": ""}
    rows = [(row["submission"].rpartition("/")[2], row["points"], row["set aside"]) for row in grade(tmp_path, files)]
    assert rows == [("main.tex", "3", "0"), ("b.tex", "3", "0"), ("c.tex", "0", "5"), ("d.pdf", "0", "5")]


def test_a_failure_on_one_submission_costs_the_others_nothing(tmp_path, monkeypatch):
    def read_or_fail(path):
        return 1 / 0 if path.name == "a.md" else read_document(path)

    monkeypatch.setattr("proofs.grading.submissions.read_document", read_or_fail)
    failed, graded = grade(tmp_path, {"a.md": submission(""), "b.md": submission("")})
    assert (failed["set aside"], graded["points"]) == ("5", "3")
    assert "ZeroDivisionError" in failed["notes"]
