"""New data for a fitted model, bound as the fitted data were."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from derive.rules.fitting.errors import FitError
from derive.rules.fitting.model import trials
from derive.rules.fitting.quantities import dimensions, plain_name
from derive.tree.nodes import Symbol
from numeric.fit.task import Task
from proofs.fitting.binding import bind
from proofs.fitting.formulas import read_columns
from proofs.fitting.sources import as_table
from proofs.fitting.tables import Table
from proofs.fitting.validation import complete


@dataclass(frozen=True)
class Rereader:
    fitted: Task
    constants: dict[Symbol, Any]
    """The symbols that were given one number, which holds for any rows."""
    formulas: Mapping[str, str]
    censored: str | None

    def task(self, data: Any, covariates_only: bool) -> Task:
        """Whatever has no rows is kept from the fit."""
        model, table = self.fitted.model, replace(as_table(data), is_new=True)
        optional = {plain_name(each.symbol.name) for each in model.observations if covariates_only}
        optional |= {plain_name(name) for name in table.columns if table.has_arrays}
        formulas = {
            name: text
            for name, text in self.formulas.items()
            if plain_name(name) not in optional or _can_read(text, table)
        }
        bound = bind(table, model.hypotheses, formulas, None, None if covariates_only else self.censored)
        rowless = (each for each in (*model.sizes, *model.known) if model.rows not in (each, *dimensions(each)))
        kept = self.constants | {each: np.asarray(self.fitted.data[each.name], float) for each in rowless}
        fixed = {symbol: value for symbol, value in kept.items() if symbol not in bound.arrays and symbol != model.rows}
        present = (*bound.arrays, *fixed, *(trials(each.draw) for each in model.observations))
        needed = () if covariates_only else model.known
        if missing := [each for each in needed if each not in present]:
            raise FitError(f"the new data lack {plain_name(missing[0].name)}")
        return Task(self.fitted.program, complete(self.fitted.program, bound, fixed, not covariates_only), "numpy")


def _can_read(text: str, table: Table) -> bool:
    try:
        return bool(read_columns(text, table))
    except FitError:
        return False
