"""Never hang, crash or lie."""

import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest

from proofs import check, check_all

MIXED = [(rf"(x + {k})^2 = x^2 + {2 * k + k % 2} x + {k * k}", []) for k in range(1, 17)]
EXPECTED = ["wrong", "proved"] * 8


@pytest.mark.parametrize(
    ("given", "claim", "truth"),
    [
        ([], "(x-a)^{6000} = (a-x)^{6000}", True),
        ([], "(x-a)^{6000} = x^{6000} - a^{6000}", False),
        ([], "9^{9^{9^9}} = 1", False),
        ([], "9^{9^{9^9}} > 0", True),
        ([], "(10^9)! = 10^9 (10^9 - 1)!", True),
        ([], r"\sum_{k=1}^{10^{12}} k = \frac{10^{12} (10^{12} + 1)}{2}", True),
        ([], "(" * 10_000 + "x" + ")" * 10_000 + " = x", True),
        ([r"A \in \mathbb{R}^{10^6 \times 10^6}"], r"\operatorname{tr}(A) = \operatorname{tr}(A^\top)", True),
        (
            [r"f_0(x) := x + x", *(rf"f_{{{k + 1}}}(x) := f_{{{k}}}(f_{{{k}}}(x))" for k in range(40))],
            "f_{40}(1) = 1",
            False,
        ),
    ],
    ids=range(9),
)
def test_a_huge_claim_ends_in_a_right_verdict_or_a_refusal(given, claim, truth):
    result = check(claim, given, seconds=3)
    assert result.accepted == truth or (
        result.verdict == "unknown" and result.reason and "internal" not in result.reason
    )
    assert check("x + x = 2x").verdict == "proved"


def test_a_claim_out_of_time_is_unknown_and_the_others_go_on():
    heavy = ("P(0.1 X + 0.2 Y - 0.3 Z > 0) = P(X + 2Y > 3Z)", [rf"{x} \sim \mathrm{{Geometric}}(0.5)" for x in "XYZ"])
    first = next(check_all([heavy], seconds=0.001))
    assert first.verdict == "unknown" and "limit of 0.001 s" in first.reason
    assert [result.verdict for result in check_all(MIXED)] == EXPECTED


def test_eight_threads_get_the_reports_that_one_gets():
    def report(case):
        return replace(check(*case), seconds=0)

    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(report, MIXED)) == list(map(report, MIXED))


def test_a_script_needs_no_main_guard_and_its_folder_is_not_imported_from(tmp_path):
    (tmp_path / "flint.py").write_text("raise SystemExit('a submission was executed')")
    (script := tmp_path / "scripts" / "script.py").parent.mkdir()
    script.write_text("from proofs import check\nprint(check('x + x = 2x').verdict)")
    assert subprocess.run([sys.executable, script], cwd=tmp_path, capture_output=True, text=True).stdout == "proved\n"


def is_running(process):
    try:
        return "Z" not in Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[0]
    except FileNotFoundError:
        return False


@pytest.mark.skipif(sys.platform != "linux", reason="looks for the workers in /proc")
def test_ctrl_c_stops_the_run_and_its_workers(tmp_path):
    cases = [{"claim": rf"\int_0^\infty \int_0^\infty e^{{-x - y - {k} x y}} \, dx \, dy < 1"} for k in range(1, 2000)]
    (path := tmp_path / "slow.jsonl").write_text("\n".join(map(json.dumps, cases)))
    with subprocess.Popen(
        [sys.executable, "-m", "proofs", "check", "--json", path],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job inherits it as ignored
    ) as process:
        process.stdout.readline()
        workers = [int(each.name) for each in Path("/proc").glob("[0-9]*") if _parent(each) == process.pid]
        process.send_signal(signal.SIGINT)
        assert (process.wait(30), process.stderr.read()) == (130, b"")
    assert workers and not any(map(is_running, workers))


def _parent(folder):
    try:
        return int((folder / "stat").read_text().rpartition(")")[2].split()[1])
    except OSError:
        return None


def test_a_dask_cluster_loses_nothing_when_a_worker_is_killed(tmp_path):
    distributed = pytest.importorskip("distributed")
    cases = [{"claim": rf"(x + {k})^2 = x^2 + {2 * k + k % 2} x + {k * k}"} for k in range(1, 81)]
    (path := tmp_path / "cases.jsonl").write_text("\n".join(map(json.dumps, cases)))
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        victim = next(iter(cluster.workers.values())).pid
        command = [sys.executable, "-m", "proofs", "check", "--json", "--scheduler", cluster.scheduler_address, path]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            lines = [process.stdout.readline() for _ in range(3)]
            os.kill(victim, signal.SIGKILL)
            lines += process.stdout.readlines()
    assert [json.loads(line)["verdict"] for line in lines] == ["wrong", "proved"] * 40
