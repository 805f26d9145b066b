"""Keeps what was derived and generated in the user's cache folder, so that a second run skips that work."""

import json
import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from hashlib import sha256
from typing import Any

import derive
import numeric
from numeric.codegen.loading import cache_folder, write_whole


def remembered(key: object, compute: Callable[[], Any]) -> Any:
    """The value must be JSON. A cache that cannot be read or written costs time and nothing else."""
    path = cache_folder("fit") / f"{sha256(repr((_version(), key)).encode()).hexdigest()[:32]}.json"
    with suppress(OSError, ValueError):
        return json.loads(path.read_bytes())
    text = json.dumps(compute())
    with suppress(OSError):
        write_whole(path, text)
    return json.loads(text)


@cache
def _version() -> str:
    """Changes with any file that has a say in what is derived."""
    stamps = []
    for package in (derive, numeric):
        for folder, _, files in os.walk(package.__path__[0]):
            for name in (name for name in files if name.endswith(".py")):
                status = os.stat(os.path.join(folder, name))
                stamps.append((name, status.st_size, status.st_mtime_ns))
    return sha256(repr(sorted(stamps)).encode()).hexdigest()
