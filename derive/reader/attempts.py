"""Reading a case again and again: once for each undeclared shape that comes to light, and for each other reading."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from derive.errors import ReadError, ShapeError
from derive.reader.context import Choice, Context, Key
from derive.reader.formulas.parser import Parser
from derive.reader.inference import Guess, Reshape
from derive.reader.statements.hypotheses import read_hypotheses
from derive.reader.survey import Survey, survey
from derive.reader.tokeniser import tokenise
from derive.reader.tokens import Tokens

MOST_READINGS = 32
_MOST_ATTEMPTS = 60
_Result = TypeVar("_Result")


def all_readings(text: str, given: Sequence[str], read: Callable[[Parser, Tokens], _Result]) -> Iterator[_Result]:
    """The likeliest first. If none fits, raises what was wrong with the likeliest."""
    hypotheses = [tokens for each in given if (tokens := tokenise(each))]
    tokens = tokenise(text)
    uses = survey([*hypotheses, tokens])
    queue: list[frozenset[Choice]] = [frozenset()]
    errors: list[ReadError] = []
    for flipped in queue:
        contexts: list[Context] = []
        try:
            yield _settle_shapes(
                uses, flipped, hypotheses, lambda parser: read(parser, tokens), contexts, len(queue) >= MOST_READINGS
            )
        except ReadError as error:
            errors.append(error)
        for choice in contexts[-1].choices:
            if flipped | {choice} not in queue and len(queue) < MOST_READINGS:
                queue.append(flipped | {choice})
    if len(errors) == len(queue):
        raise errors[0]


def _settle_shapes(
    uses: Survey,
    flipped: frozenset[Choice],
    hypotheses: Sequence[Tokens],
    read: Callable[[Parser], _Result],
    contexts: list[Context],
    is_one_of_many: bool,
) -> _Result:
    pending: list[dict[Key, Guess]] = [{}]
    errors: list[ReadError] = []
    while pending and len(contexts) < _MOST_ATTEMPTS:
        guesses = pending.pop()
        contexts.append(context := Context(uses, guesses, flipped))
        if is_one_of_many:
            context.doubts.append("the claim has too many readings to try them all: add brackets")
        try:
            read_hypotheses(parser := Parser(context), hypotheses)
            return read(parser)
        except Reshape as reshape:
            if not reshape.guess.firm:
                pending.append(guesses | {reshape.key: Guess(0, firm=False)})
            pending.append(guesses | {reshape.key: reshape.guess})
        except ShapeError as error:
            errors.append(
                error
                if context.shapes_are_declared()
                else ReadError(f"{error.message}; declare each array's shape", error.source, error.span)
            )
        except RecursionError:
            raise ReadError("the formula is nested too deeply") from None
    raise errors[0] if errors else ReadError("the shapes of the undeclared names could not be worked out: declare them")
