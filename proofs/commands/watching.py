"""Waiting for a file to be saved."""

import time
from contextlib import suppress
from pathlib import Path

Stamp = tuple[int, int] | None
_POLL_SECONDS = 0.03


def stamp_of(path: Path) -> Stamp:
    with suppress(OSError):
        return (status := path.stat()).st_mtime_ns, status.st_size
    return None


def wait_for_change(stamps: dict[Path, Stamp]) -> None:
    """By comparing with the files as they were read, since a watcher would miss a save made during the check."""
    while all(stamp_of(path) in (stamp, None) for path, stamp in stamps.items()):
        time.sleep(_POLL_SECONDS)
    time.sleep(_POLL_SECONDS)  # for the editor to finish writing
