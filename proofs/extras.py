"""Libraries that come with an extra."""

from importlib import import_module
from types import ModuleType

from derive.errors import DeriveError


def import_extra(module: str, extra: str) -> ModuleType:
    try:
        return import_module(module)
    except ImportError as error:
        if error.name != module:
            raise DeriveError(f"this needs {module}, which is installed but does not load: {error}") from None
        # The library's own name works after any kind of install, while this project's is on no index.
        advice = f'run pip install {module}, or pip install ".[{extra}]" in a clone of this project'
        raise DeriveError(f"this needs {module}: {advice}") from None
