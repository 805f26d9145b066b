"""Runs a generated module."""

import linecache
import sys
from hashlib import sha256
from threading import Lock
from types import ModuleType

from numeric.cache import cache_folder, write_whole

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
                _executed(sys.modules.setdefault(name, module), source, _saved(name, source))
            except BaseException:
                del sys.modules[name]
                raise
        return sys.modules[name]


def _executed(module: ModuleType, source: str, file: str) -> ModuleType:
    module.__file__ = file
    linecache.cache[file] = (len(source), None, source.splitlines(keepends=True), file)
    exec(compile(source, file, "exec"), module.__dict__)
    return module


def _saved(name: str, source: str) -> str:
    """Never written again, since a new date on the file would empty the cache of older versions of Numba."""
    try:
        path = cache_folder("code") / f"{name}.py"
        return str(path if path.exists() else write_whole(path, source))
    except OSError:  # a home that cannot be written to costs the cache, and nothing else
        return f"<{name}>"
