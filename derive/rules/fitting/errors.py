"""The error of a model that cannot be fitted."""

from derive.errors import DeriveError


class FitError(DeriveError):
    """The model or the data allow no fit. The message says why, and what to change."""
