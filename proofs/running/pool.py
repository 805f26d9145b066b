"""Warm worker processes that can be killed, for use from any thread.

They are plain subprocesses: `multiprocessing` would either fork a threaded program or run its main script again.
"""

import atexit
import os
import pickle
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import replace
from math import inf
from pathlib import Path

from proofs.result import Case, Result

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
_EXTRA_SHARE = 0.4
"""Of a case's time, what a proof or a fix may take once the verdict is in."""
_WATCH_SECONDS = 0.05
_ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")


class Worker:
    def __init__(self) -> None:
        root = str(Path(__file__).parents[2])
        self.process = subprocess.Popen(
            # -P keeps the current folder, which may hold a submission's files, off the import path.
            [
                sys.executable,
                "-P",
                "-c",
                f"import sys; sys.path.append({root!r}); import {__package__}.worker as w; w.serve()",
            ],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            # One order of sets and dictionaries, so that the same seed gives the same report.
            env=os.environ | _ONE_THREAD | {"PYTHONHASHSEED": "0"},
            start_new_session=True,
        )
        self.is_ready = False
        self._deadline, self._deadline_lock = inf, threading.Lock()
        threading.Thread(target=self._watch, daemon=True).start()

    def judge(self, case: Case) -> Result:
        assert self.process.stdin and self.process.stdout
        result, started = None, time.perf_counter()
        try:
            if not self.is_ready:
                self.is_ready = pickle.load(self.process.stdout) is None
            started = time.perf_counter()
            self._allow_until(started + case.seconds)
            self.process.stdin.write(pickle.dumps(case))
            self.process.stdin.flush()
            while (better := pickle.load(self.process.stdout)) is not None:
                if result is None:
                    self._allow_until(min(self._deadline, time.perf_counter() + case.seconds * _EXTRA_SHARE))
                result = better
            assert result is not None
            return result
        except (EOFError, OSError, ValueError, pickle.UnpicklingError):
            self.stop()
            seconds = time.perf_counter() - started
            reason = f"not decided within the limit of {case.seconds:g} s"
            if seconds < case.seconds:
                reason = (
                    "the check stopped, probably for lack of memory" if self.is_ready else "a worker could not start"
                )
            return replace(result or Result("unknown", reason=reason), seconds=seconds)
        finally:
            self._allow_until(inf)

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def stop(self) -> None:
        self.kill()
        for pipe in (self.process.stdin, self.process.stdout):
            with suppress(OSError):
                pipe.close()  # type: ignore[union-attr]

    def _allow_until(self, deadline: float) -> None:
        with self._deadline_lock:  # so that one case's deadline never ends the next
            self._deadline = deadline

    def _watch(self) -> None:
        """One thread for the worker's life: a timer for each case would take longer than many a verdict."""
        while self.process.poll() is None:
            with self._deadline_lock:
                if time.perf_counter() > self._deadline:
                    self.kill()
            time.sleep(_WATCH_SECONDS)


class Pool:
    """At most one busy worker a core, so that waiting for the processor never uses up a case's time."""

    def __init__(self) -> None:
        self._start_empty()

    def _start_empty(self) -> None:
        self._idle: list[Worker] = []
        self._all: set[Worker] = set()
        self._lock = threading.Lock()
        self._slots = threading.Semaphore(CORES)

    def warm_up(self, count: int = 1) -> None:
        """Start workers now, so that they load while the caller reads its input."""
        with self._lock:
            while len(self._all) < min(count, CORES):
                self._all.add(worker := Worker())
                self._idle.insert(0, worker)

    def judge(self, case: Case) -> Result:
        with self._slots:
            with self._lock:
                self._all -= {worker for worker in self._idle if worker.process.poll() is not None}
                self._idle = [worker for worker in self._idle if worker in self._all]
                self._all.add(worker := self._idle.pop() if self._idle else Worker())
            try:
                return worker.judge(case)
            except BaseException:
                worker.stop()
                raise
            finally:
                with self._lock:
                    self._idle.append(worker)

    def stop(self) -> None:
        """Cases under way end as `unknown`."""
        with self._lock:
            for worker in self._all:
                worker.kill()


POOL = Pool()
atexit.register(POOL.stop)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=POOL._start_empty)  # the parent's workers are not the child's to use
