"""Checking documents and grading a class, through the command. Prints a Markdown table.

    python benchmarks/documents.py [SUBMISSIONS ...]

Each submission has 6 problems of 5 steps. Its students work on 25 versions of the sheet, and slip now and then.
"""

import os
import random
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

DERIVE = str(Path(sys.executable).with_name("derive"))
PROBLEMS = [
    (
        r"Let $X \in \mathbb{R}^{n \times d}$, $y \in \mathbb{R}^n$, $w \in \mathbb{R}^d$ and $\lambda > 0$.",
        r"\nabla_w \left( \|y - X w\|^2 + \lambda \|w\|^2 \right)",
        [r"\nabla_w \left( y^T y - 2 y^T X w + w^T X^T X w + \lambda w^T w \right)", r"-2 X^T y + 2 X^T X w + 2 \lambda w",
         r"2 X^T (X w - y) + 2 \lambda w", r"2 (X^T X + \lambda I) w - 2 X^T y", r"2 \left( (X^T X + \lambda I) w - X^T y \right)"],
    ),
    (
        r"Let $z \sim \mathcal{N}(\mu, \sigma^2)$ with $\sigma > 0$.",
        r"\mathbb{E}[(z - c)^2]",
        [r"\mathbb{E}[z^2 - 2 c z + c^2]", r"\mathbb{E}[z^2] - 2 c \mathbb{E}[z] + c^2", r"\operatorname{Var}(z) + \mu^2 - 2 c \mu + c^2",
         r"\sigma^2 + \mu^2 - 2 c \mu + c^2", r"\sigma^2 + (\mu - c)^2"],
    ),
    (
        r"Let $x_i \in \mathbb{N}$ for $i = 1, \dots, n$, and let $\theta > 0$.",
        r"\frac{d}{d\theta} \log \prod_{i=1}^n \mathrm{Poisson}(x_i \mid \theta)",
        [r"\frac{d}{d\theta} \sum_{i=1}^n \log \mathrm{Poisson}(x_i \mid \theta)", r"\frac{d}{d\theta} \sum_{i=1}^n \left( x_i \log \theta - \theta - \log x_i! \right)",
         r"\sum_{i=1}^n \left( \frac{x_i}{\theta} - 1 \right)", r"\frac{1}{\theta} \sum_{i=1}^n x_i - n", r"\frac{\sum_{i=1}^n x_i - n \theta}{\theta}"],
    ),
]  # fmt: skip


def document(problems: int, version: int, rng: random.Random | None = None) -> str:
    """Each problem of each version has its own multiplier, so that no two share a step. The answers are the key's."""
    parts = []
    for number in range(problems):
        prose, left, sides = PROBLEMS[number % len(PROBLEMS)]
        scale, pad = (
            number + 2,
            f" + {version} - {version}" * (number % len(PROBLEMS) > 0) or rf" + {version} w - {version} w",
        )
        rows = [rf"{scale} \left( {side}{pad} \right)" for side in sides]
        if rng and rng.random() < 0.15:
            at = rng.randrange(1, 5)
            rows[at] = rows[at].replace(" - ", " + ", 1)
        rows[-1] = rf"\boxed{{{rows[-1]}}}"
        chain = " \\\\\n&= ".join(rows)
        parts.append(
            f"# Problem {number + 1}\n{prose}\n$$\n\\begin{{aligned}}\n{scale} {left} &= {chain}\n\\end{{aligned}}\n$$\n"
        )
    return "\n".join(parts)


def run(*arguments: object) -> float:
    started = time.perf_counter()
    done = subprocess.run([DERIVE, *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return time.perf_counter() - started


def recheck(path: Path) -> float:
    with subprocess.Popen([DERIVE, "check", "--watch", path], stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        summaries = (line for line in process.stdout if "decided" in line)
        next(summaries)
        started = time.perf_counter()
        path.write_text(path.read_text().replace(r"\sigma^2 + \mu^2", r"\mu^2 + \sigma^2", 1))
        next(summaries)
        process.terminate()
        return time.perf_counter() - started


def grade(folder: Path, count: int) -> tuple[float, float]:
    """The time, and the peak memory in MB of the largest process so far."""
    (students := folder / f"class-{count}").mkdir()
    for number in range(count):
        (students / f"{number}.md").write_text(document(6, number % 25 + 1, random.Random(number)))
    seconds = run("grade", folder / "6.md", students, "--out", folder / f"out-{count}")
    return seconds, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024


def main() -> None:
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    print("| job | time |\n|---|---|")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for problems in (6, 60):
            (path := folder / f"{problems}.md").write_text(document(problems, 99))
            print(f"| check {5 * problems} steps, from a cold start | {run('check', path):.1f} s |", flush=True)
        print(f"| recheck 30 steps after one edit, with `--watch` | {recheck(folder / '6.md'):.2f} s |")
        for count in map(int, sys.argv[1:] or ["200"]):
            seconds, memory = grade(folder, count)
            print(
                f"| grade {count:,} submissions of 30 steps | {seconds:.0f} s, {memory:.0f} MB in the largest process |",
                flush=True,
            )


if __name__ == "__main__":
    main()
