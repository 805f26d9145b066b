import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from proofs.cli import main

HOMEWORK = Path(__file__).parents[2] / "examples" / "claims" / "homework.tex"
HOSTILE = r"""# <img src=x onerror="document.title='run'"> &amp;
Prose with `<script>document.title='run'</script>` in it.
$$ (a + b)^2 = a^2 + b^2 \text{</math><script>document.title='run'</script>} $$
$$ \href{javascript:alert(1)}{x} = \style{color:red}{x} $$
"""


def test_the_terminal_underlines_the_term_in_the_users_line(capsys):
    assert main(["check", str(HOMEWORK)]) == 1
    lines = capsys.readouterr().out.splitlines()
    heading = next(at for at, line in enumerate(lines) if line.startswith("wrong"))
    source, marks = lines[heading + 1 : heading + 3]
    assert lines[heading].endswith("homework.tex:14")
    assert "".join(each for each, mark in zip(source, marks, strict=False) if mark == "^").startswith("2")
    assert "1 wrong" in lines[-1] and "claims decided" in lines[-1]


def test_github_gets_an_annotation_on_the_line(capsys):
    main(["check", "--github", str(HOMEWORK)])
    (annotation,) = [line for line in capsys.readouterr().out.splitlines() if line.startswith("::")]
    assert annotation.startswith("::error ") and f"file={HOMEWORK},line=14," in annotation


@pytest.mark.parametrize(
    ("given", "text", "verdict"),
    [
        (r"x \sim \mathcal{N}(0, 1)", r"$$\mathbb{E}[x^4] = 3$$", "proved"),
        (r"s := a + c", r"$$\frac{d s^2}{d a} = s$$", "wrong"),
        (r"f : \mathbb{R} \to \mathbb{R}", r"$$\frac{d}{dx} f(x)^2 = 2 f(x) f'(x)$$", "proved"),
        (r"A = A^\top", "Let $A \\in \\mathbb{R}^{d \\times d}$.\n\n$$\\nabla_x x^\\top A x = 2 A x$$", "proved"),
    ],
)
def test_given_hypotheses_hold_throughout_a_document(tmp_path, capsys, given, text, verdict):
    (path := tmp_path / "notes.md").write_text("".join(f"# Problem {number}\n" for number in range(1, 9)) + text)
    main(["check", "--json", "--given", given, str(path)])
    assert json.loads(capsys.readouterr().out.splitlines()[-1])["verdict"] == verdict


def test_a_given_hypothesis_that_cannot_be_read_is_refused(capsys):
    assert main(["check", "--given", r"\zork{x} > 0", str(HOMEWORK)]) == 2
    assert "zork" in capsys.readouterr().err


def test_watch_checks_again_on_a_save(tmp_path):
    (path := tmp_path / "notes.md").write_text("$$ (a + b)^2 = a^2 + b^2 $$")
    with subprocess.Popen(
        [sys.executable, "-m", "proofs", "check", "--watch", "--json", path], stdout=subprocess.PIPE
    ) as process:
        try:
            first = json.loads(process.stdout.readline())
            path.write_text("$$ (a + b)^2 = a^2 + 2 a b + b^2 $$")
            second = json.loads(process.stdout.readline())
        finally:
            process.kill()
    assert (first["verdict"], second["verdict"]) == ("wrong", "proved")


def test_pytest_collects_a_documents_steps(tmp_path):
    shutil.copy(HOMEWORK, tmp_path)
    probe = "def test_lazy(request):\n    import sys\n    assert ('proofs.documents' in sys.modules) == request.config.getoption('--derive')"
    (tmp_path / "test_probe.py").write_text(probe)
    plain, marked = (
        subprocess.run(
            [sys.executable, "-m", "pytest", "-q", *extra], cwd=tmp_path, capture_output=True, text=True
        ).stdout
        for extra in ([], ["--derive"])
    )
    assert "1 passed" in plain
    assert "FAILED homework.tex::line14" in marked and "1 failed, 5 passed" in marked


@pytest.fixture(scope="module")
def page():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("no chromium on the PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium).new_page()


def test_in_a_browser_the_evidence_is_a_click_away(page, tmp_path):
    main(["check", "--html", str(report := tmp_path / "report.html"), str(HOMEWORK)])
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(report.as_uri())
    assert page.locator(".display mfrac").first.bounding_box()["height"] > 25
    assert not page.locator(".card", has_text="advice").is_visible()
    page.click("button.wrong")
    assert "fix" in page.locator(".card:visible").inner_text()
    assert requests == [report.as_uri()]


def test_markup_in_a_document_stays_text(tmp_path):
    (path := tmp_path / "notes.md").write_text(HOSTILE + "\x1b[2J")
    main(["check", "--html", str(report := tmp_path / "report.html"), str(path)])
    html = report.read_text()
    assert "&lt;script&gt;" in html
    assert not any(markup in html for markup in ("\x1b", "<script", "<img", 'href="javascript', 'style="color'))
