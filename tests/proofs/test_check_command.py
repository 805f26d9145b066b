import json

import pytest

from proofs.cli import main
from proofs.files import read_text

SQUARE = "(x + 1)^2 = x^2 + 2x + 1"
NORMAL = ["--given", r"\sigma > 0", "--given", r"z \sim \mathcal{N}(\mu, \sigma^2)"]


def run(capsys, *arguments):
    status = main(["check", *map(str, arguments)])
    captured = capsys.readouterr()
    return status, captured.out, captured.err


def rows(capsys, *arguments):
    return [json.loads(line) for line in run(capsys, "--json", *arguments)[1].splitlines()]


@pytest.mark.parametrize(
    ("claim", "status", "verdict"), [(SQUARE, 0, "proved"), ("-x=x", 1, "wrong"), (r"\foo x = 1", 3, "unknown")]
)
def test_the_exit_status_follows_the_verdict(capsys, claim, status, verdict):
    found, out, _ = run(capsys, claim)
    assert (found, out.split()[0]) == (status, verdict)


def test_a_counterexample_is_small_and_shows_both_sides(capsys):
    (row,) = rows(capsys, "--given", r"A, B \in \mathbb{R}^{n \times n}", "(A B)^T = A^T B^T")
    example = row["counterexample"]
    assert example["values"]["n"] == 2
    assert all(entry == round(entry) for name in "AB" for line in example["values"][name] for entry in line)
    assert example["left"] != example["right"]
    assert row["fix"] == r"B^\top A^\top"


def test_hints_keep_the_fix_back(capsys):
    _, out, _ = run(capsys, "--hints", r"\frac{d}{dx} x^3 = -3 x^2")
    assert "a sign" in out and "fix" not in out


def test_a_moment_is_derived_and_shown_beside_monte_carlo(capsys):
    (row,) = rows(capsys, *NORMAL, r"\mathbb{E}[z^3 \mid z \ge c] = ?")
    sampled = row["evidence"]["monte_carlo"]
    assert row["verdict"] == "proved"
    assert 0 < abs(sampled["value"] - sampled["estimate"]) < 6 * sampled["standard_error"]


def test_each_step_of_a_derivation_checks(capsys):
    (row,) = rows(capsys, "--steps", *NORMAL, r"\operatorname{Var}[z \mid z \ge c] = ?")
    assert len(row["steps"]) > 1
    for step in row["steps"]:
        extra = [part for each in step["given"] for part in ("--given", each)]
        assert run(capsys, *NORMAL, *extra, step["claim"])[0] == 0, step
    assert run(capsys, "--latex", *NORMAL, r"\mathbb{E}[z^2] = ?")[1].startswith(r"\begin{align*}")


def test_a_bad_line_costs_that_line_alone(capsys, tmp_path):
    lines = [
        json.dumps({"id": "a", "claim": SQUARE}),
        "{oops",
        '{"claim": 3}',
        r'{"claim": "\theta = \theta"}',
        "",
        json.dumps({"ID": 7, "Claim": "x = 2x"}),
    ]
    (path := tmp_path / "cases.jsonl").write_text("\n".join(lines))
    found = rows(capsys, path)
    assert [(row["id"], row["verdict"]) for row in found] == [
        ("a", "proved"),
        *((f"cases.jsonl:{line}", "unknown") for line in (2, 3, 4)),
        (7, "wrong"),
    ]
    assert "backslash" in found[3]["reason"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_files_are_read_as_people_save_them(capsys, tmp_path, encoding):
    (given := tmp_path / "given.txt").write_bytes("\r\nx > 0\r\n\r\n".encode(encoding))
    (cases := tmp_path / "CASES.JSONL").write_bytes('{"id": "carré", "claim": "\\\\sqrt{x²} = x"}\r\n'.encode(encoding))
    assert [(row["id"], row["verdict"]) for row in rows(capsys, "--given-file", given, cases)] == [("carré", "proved")]


def test_an_unreadable_file_is_a_wrong_call_and_the_others_are_still_checked(capsys, tmp_path):
    status, out, err = run(capsys, tmp_path / "missing.tex", SQUARE)
    assert status == 2 and "missing.tex" in err and "proved" in out


def test_a_file_without_claims_is_undecided(capsys, tmp_path):
    (path := tmp_path / "empty.jsonl").write_text("")
    assert run(capsys, path)[0] == 3


def test_control_characters_and_markup_stay_text(capsys, tmp_path):
    (path := tmp_path / "cases.jsonl").write_text(json.dumps({"id": "\x1b[2J[bold]x", "claim": "x = \x1b[31m"}))
    _, out, _ = run(capsys, path)
    assert "\x1b" not in out and "[bold]x" in out


def test_a_short_ascii_file_is_not_taken_for_utf_16(tmp_path):
    (path := tmp_path / "macros.tex").write_text(r"\def\sq{(a+b)^2}")
    assert read_text(path) == r"\def\sq{(a+b)^2}"


@pytest.mark.parametrize("text", ["$σ > 0$", "∑∫∂≤×²", "é"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
def test_a_formula_is_not_taken_for_garbled_text(tmp_path, text, encoding):
    (path := tmp_path / "given.txt").write_bytes(text.encode(encoding))
    assert read_text(path) == text
