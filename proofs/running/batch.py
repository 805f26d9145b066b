"""Many cases, in order, each distinct one checked once."""

import threading
from collections import OrderedDict, deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from types import TracebackType
from typing import Self

from derive.errors import DeriveError
from proofs.extras import import_extra
from proofs.result import Case, Result
from proofs.running.pool import CORES, POOL

_REMEMBERED = 5_000
_AHEAD = 256


def judge_within_limits(case: Case) -> Result:
    return POOL.judge(case)


class Checker:
    """Runs on this machine's cores, or on any executor: each of its workers then keeps a pool of its own."""

    def __init__(self, executor: Executor | None = None) -> None:
        self._is_local = executor is None
        self._executor = executor or ThreadPoolExecutor(CORES)
        self._futures: OrderedDict[Case, Future[Result]] = OrderedDict()
        self._lock = threading.Lock()

    def judge_all(self, cases: Iterable[Case]) -> Iterator[Result]:
        pending: deque[Future[Result]] = deque()
        for case in cases:
            pending.append(self.submit(case))
            if len(pending) > _AHEAD:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()

    def submit(self, case: Case) -> Future[Result]:
        with self._lock:
            future = self._futures.pop(case, None) or self._executor.submit(judge_within_limits, case)
            self._futures[case] = future
            if len(self._futures) > _REMEMBERED:
                self._futures.popitem(last=False)
        return future

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        unfinished = [future for future in list(self._futures.values()) if not future.done() and not future.cancel()]
        if self._is_local:
            self._executor.shutdown(wait=False)
            if unfinished and kind is KeyboardInterrupt:
                POOL.stop()


@contextmanager
def open_checker(scheduler: str | None) -> Iterator[Checker]:
    """On the Dask cluster at this address, or else on this machine."""
    if scheduler is None:
        with Checker() as checker:
            yield checker
        return
    distributed = import_extra("distributed", "cluster")
    try:
        client = distributed.Client(scheduler, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise DeriveError(f"no Dask scheduler answers at {scheduler}: {error}") from None
    with client, Checker(client.get_executor(pure=False)) as checker:
        yield checker
