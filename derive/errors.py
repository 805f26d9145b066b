"""The errors that a user is meant to see."""

from derive.tree.nodes import Span


class DeriveError(Exception):
    """Something about the input, said in the user's terms."""


class ReadError(DeriveError):
    """`span` is the place in `source`, the hypothesis or claim that could not be read."""

    def __init__(self, message: str, source: str = "", span: Span | None = None) -> None:
        super().__init__(message, source, span)
        self.message, self.source, self.span = message, source, span

    def __str__(self) -> str:
        excerpt = self.source[self.span.start : self.span.end][:60] if self.span else ""
        return f"{self.message} (at `{excerpt}`, column {self.span.start + 1})" if self.span else self.message


class ShapeError(ReadError):
    """The claim was understood, and its declared shapes do not fit."""


def explained(error: Exception) -> str:
    """Any failure as a message, for where one input must not cost the others their verdicts."""
    if isinstance(error, DeriveError):
        return str(error)
    if isinstance(error, MemoryError | RecursionError | OverflowError):
        return "it is too large to check within the limits of memory and nesting"
    return f"an internal error, which is worth reporting: {type(error).__name__}: {error}"
