"""Keeps what was derived and generated in the user's cache folder, so that a second run skips that work."""

import json
import os
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any

import derive
import numeric


def remembered(key: object, compute: Callable[[], Any]) -> Any:
    """The value must be JSON. A cache that cannot be read or written costs time and nothing else."""
    with suppress(OSError, ValueError):
        return json.loads(_place_of(key).read_bytes())
    text = json.dumps(compute())
    with suppress(OSError):
        write_whole(_place_of(key), text)
    return json.loads(text)


def is_remembered(key: object) -> bool:
    with suppress(OSError):
        return _place_of(key).exists()
    return False


def cache_folder(name: str) -> Path:
    """Raises `OSError` if there is none. As the XDG specification asks, a relative path is ignored."""
    for root in os.environ.get("XDG_CACHE_HOME", ""), os.path.expanduser("~/.cache"):
        if os.path.isabs(root):
            return Path(root, "derive", name)
    raise FileNotFoundError("this user has no home")


def write_whole(path: Path, text: str) -> Path:
    """Another process sees all of the text or no file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as drafts:
        (draft := Path(drafts, path.name)).write_text(text, encoding="utf-8")
        return draft.replace(path)


def _place_of(key: object) -> Path:
    return cache_folder("fit") / f"{sha256(repr((_version(), key)).encode()).hexdigest()[:32]}.json"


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
