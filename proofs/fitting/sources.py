"""A table from whatever the user gives: a path, a data frame, or arrays by symbol."""

import os
import zipfile
from collections.abc import Mapping
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from derive.rules.fitting.errors import FitError
from proofs.fitting.csv_files import read_csv
from proofs.fitting.tables import Table, repeated_in


def as_table(data: Any) -> Table:
    if isinstance(data, str | os.PathLike):
        path = Path(data)
        return _read_npz(path) if path.suffix.lower() == ".npz" else read_csv(path)
    if hasattr(data, "columns"):
        names = [str(name) for name in data.columns]
        return Table({str(name): data[name] for name in data.columns}, repeated=repeated_in(names))
    if isinstance(data, Mapping):
        _check_row_labels(data)
        return Table({str(name): value for name, value in data.items()}, has_arrays=True)
    raise FitError('the data must be a path, a data frame, or a dict by symbol, such as {"x": array}')


def _check_row_labels(data: Mapping[Any, Any]) -> None:
    """Rows are paired by position, which is not what pandas objects with different indexes mean."""
    indexes = [(name, value.index) for name, value in data.items() if hasattr(getattr(value, "index", None), "equals")]
    for (name, index), (other, other_index) in combinations(indexes, 2):
        if len(index) == len(other_index) and not index.equals(other_index):
            raise FitError(
                f"the rows of {name} and {other} have different indexes: "
                "align them, or pass .to_numpy() to pair the rows by position"
            )


def _read_npz(path: Path) -> Table:
    try:
        with np.load(path) as archive:
            return Table(dict(archive), path.name, has_arrays=True)
    except OSError as error:
        raise FitError(f"cannot read {path}: {error.strerror or error}") from None
    except (ValueError, TypeError, EOFError, zipfile.BadZipFile):
        raise FitError(f"{path} is not an .npz file of numeric arrays, as numpy.savez writes") from None
