"""Runs a generated module."""

import linecache
import os
import sys
import tempfile
from hashlib import sha256
from pathlib import Path
from threading import Lock
from types import ModuleType

_REGISTERING = Lock()


def load(source: str) -> ModuleType:
    """Numba keeps what it compiles beside the module's file, so a module for Numba is saved under its own hash."""
    name = f"derive_generated_{sha256(source.encode()).hexdigest()[:24]}"
    module = ModuleType(name)
    if "\nimport numba\n" not in source:
        return _executed(module, source, f"<{name}>")
    with _REGISTERING:  # Numba's cache finds a function's globals by importing its module
        if name not in sys.modules:
            try:
                _executed(sys.modules.setdefault(name, module), source, str(_saved(name, source)))
            except BaseException:
                del sys.modules[name]
                raise
        return sys.modules[name]


def _executed(module: ModuleType, source: str, file: str) -> ModuleType:
    module.__file__ = file
    linecache.cache[file] = (len(source), None, source.splitlines(keepends=True), file)
    exec(compile(source, file, "exec"), module.__dict__)
    return module


def _saved(name: str, source: str) -> Path:
    """Never written again, since a new date on the file would empty Numba's cache."""
    path = cache_folder("code") / f"{name}.py"
    try:
        return path if path.exists() else write_whole(path, source)
    except OSError:  # a home that cannot be written to costs the cache, and nothing else
        return write_whole(Path(tempfile.mkdtemp(prefix="derive-")) / path.name, source)


def cache_folder(name: str) -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "derive" / name


def write_whole(path: Path, text: str) -> Path:
    """Another process sees all of the text or no file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir=path.parent, delete=False) as draft:
        draft.write(text)
    os.replace(draft.name, path)
    return path
