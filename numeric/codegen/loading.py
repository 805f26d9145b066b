"""Runs a generated module."""

import linecache
import os
import sys
import tempfile
from hashlib import sha256
from pathlib import Path
from types import ModuleType


def load(source: str) -> ModuleType:
    """Numba keeps what it compiles beside the module's file, so a module for Numba is saved under its own hash."""
    name = f"derive_generated_{sha256(source.encode()).hexdigest()[:24]}"
    if name in sys.modules:
        return sys.modules[name]
    module = ModuleType(name)
    compiled = "\nimport numba\n" in source
    module.__file__ = str(_saved(name, source)) if compiled else f"<{name}>"
    linecache.cache[module.__file__] = (len(source), None, source.splitlines(keepends=True), module.__file__)
    exec(compile(source, module.__file__, "exec"), module.__dict__)
    # Numba's cache finds a function's globals by importing its module.
    return sys.modules.setdefault(name, module) if compiled else module


def _saved(name: str, source: str) -> Path:
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "derive" / "code"
    try:
        return _written(folder / f"{name}.py", source)
    except OSError:  # a home that cannot be written to costs the cache, and nothing else
        return _written(Path(tempfile.mkdtemp(prefix="derive-")) / f"{name}.py", source)


def _written(path: Path, source: str) -> Path:
    """Never rewritten, since a new date on the file would empty the cache."""
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir=path.parent, delete=False) as draft:
            draft.write(source)
        os.replace(draft.name, path)
    return path
