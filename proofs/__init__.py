"""What users meet: verdicts, generated code, fits and test helpers. Each is loaded when it is first used."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from derive.errors import DeriveError
    from proofs.checking import check, check_all
    from proofs.fitting import fit
    from proofs.generation import generate
    from proofs.result import Result
    from proofs.testing.identities import assert_identity
    from proofs.testing.implementations import assert_implements
    from proofs.testing.strategies import values

__all__ = [
    "DeriveError",
    "Result",
    "assert_identity",
    "assert_implements",
    "check",
    "check_all",
    "fit",
    "generate",
    "values",
]

_HOMES = {
    "DeriveError": "derive.errors",
    "Result": "proofs.result",
    "check": "proofs.checking",
    "check_all": "proofs.checking",
    "fit": "proofs.fitting",
    "generate": "proofs.generation",
    "assert_identity": "proofs.testing.identities",
    "assert_implements": "proofs.testing.implementations",
    "values": "proofs.testing.strategies",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'proofs' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def load_ipython_extension(shell: Any) -> None:
    from proofs.magic import derive

    shell.register_magic_function(derive, "cell")
