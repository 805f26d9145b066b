"""Fitting a model that is written as hypotheses."""

from derive.rules.fitting.errors import FitError
from proofs.fitting.api import fit
from proofs.fitting.result import Fit

__all__ = ["Fit", "FitError", "fit"]
