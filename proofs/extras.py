"""Libraries that come with an extra."""

from importlib import import_module
from types import ModuleType

from derive.errors import DeriveError


def import_extra(module: str, extra: str) -> ModuleType:
    try:
        return import_module(module)
    except ImportError:
        raise DeriveError(f'this needs {module}: in the project\'s folder, run pip install ".[{extra}]"') from None
