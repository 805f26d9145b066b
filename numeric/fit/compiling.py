"""When Numba pays: for a large job at once, and for a small one after NumPy has spent what Numba would cost.

Times are estimated from counts and never read off a clock, so that a script makes the same choices on each run.
"""

from functools import cache
from importlib import import_module

LARGE_PASS = 1e7
"""The work of one pass, roughly in multiplications, from which one fit repays the compiling."""
SECONDS_TO_COMPILE, SECONDS_TO_LOAD = 3.5, 0.4
_SECONDS_A_CALL, _SECONDS_A_MULTIPLICATION = 5e-5, 1.5e-9


def seconds_in_numpy(work: float) -> float:
    return _SECONDS_A_CALL + _SECONDS_A_MULTIPLICATION * work


@cache
def has_numba() -> bool:
    """One that is installed still refuses to load beside a NumPy that is too new for it."""
    try:
        import_module("numba")
    except ImportError:
        return False
    return True
