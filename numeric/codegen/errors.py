"""Why a formula could not be turned into code."""

from derive.errors import DeriveError


class GenerationError(DeriveError):
    """The message says what stands in the way, and what to write instead."""
