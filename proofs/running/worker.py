"""The worker process: cases come in on standard input, and results go out on standard output."""

import gc
import os
import pickle
import sys
import threading
import time
from contextlib import suppress
from dataclasses import replace
from typing import BinaryIO

from derive.errors import explained
from proofs.result import Case, Result

MOST_MEMORY = 3 * 2**30
_DEEPEST_RECURSION = 3000


def serve() -> None:
    requests, replies = sys.stdin.buffer, os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # a library that prints must not garble the replies
    _limit_memory()
    sys.setrecursionlimit(_DEEPEST_RECURSION)
    threading.Thread(target=_end_with_parent, args=(os.getppid(),), daemon=True).start()
    gc.disable()
    import proofs.verdicts  # noqa: F401 - loaded before any case's clock starts

    gc.freeze()
    gc.set_threshold(50_000)  # trees hold no cycles, so frequent collections only cost time
    gc.enable()
    with suppress(EOFError, BrokenPipeError):
        _send(replies, None)
        while True:
            _run(pickle.load(requests), replies)


def _run(case: Case, replies: BinaryIO) -> None:
    """Sends each improving result, then None."""
    from proofs.verdicts import judgements

    started, has_result = time.perf_counter(), False
    try:
        for result in judgements(case):
            _send(replies, replace(result, seconds=time.perf_counter() - started))
            has_result = True
    except Exception as error:  # one case's failure must not cost the others
        if not has_result:
            _send(replies, Result("unknown", reason=explained(error), seconds=time.perf_counter() - started))
    _send(replies, None)


def _send(replies: BinaryIO, result: Result | None) -> None:
    replies.write(pickle.dumps(result))
    replies.flush()


def _limit_memory() -> None:
    if sys.platform == "linux":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_AS)
        if soft == resource.RLIM_INFINITY or soft > MOST_MEMORY:
            resource.setrlimit(resource.RLIMIT_AS, (MOST_MEMORY, hard))


def _end_with_parent(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)


if __name__ == "__main__":
    serve()
