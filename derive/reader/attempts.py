"""Reading a case again and again: once for each undeclared shape that comes to light, and for each other reading."""

from collections.abc import Callable, Iterator, Sequence
from copy import copy
from functools import lru_cache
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
    given = tuple(given)
    stated, tokens = _survey_hypotheses(given), tokenise(text)
    uses = stated.joined(survey([tokens]))
    queue: list[frozenset[Choice]] = [frozenset()]
    errors: list[ReadError] = []
    for flipped in queue:
        contexts: list[Context] = []
        try:
            yield _settle_shapes(
                given, uses, flipped, lambda parser: read(parser, tokens), contexts, len(queue) >= MOST_READINGS
            )
        except ReadError as error:
            errors.append(error)
        for choice in contexts[-1].choices:
            if len(queue) < MOST_READINGS and flipped | {choice} not in queue:
                queue.append(flipped | {choice})
    if len(errors) == len(queue):
        raise errors[0]


def _settle_shapes(
    given: tuple[str, ...],
    uses: Survey,
    flipped: frozenset[Choice],
    read: Callable[[Parser], _Result],
    contexts: list[Context],
    is_one_of_many: bool,
) -> _Result:
    """Adds the context of each attempt to `contexts`, since even one that fails shows where the readings part."""
    own_uses = uses.of_only(_survey_hypotheses(given).letters)
    own_flipped = frozenset(choice for choice in flipped if choice[0] in ("", *given))
    pending: list[dict[Key, Guess]] = [{}]
    errors: list[ReadError] = []
    while pending and len(contexts) < _MOST_ATTEMPTS:
        guesses = pending.pop()
        start, failure = _after_hypotheses(given, own_uses, frozenset(guesses.items()), own_flipped)
        contexts.append(context := start.branch(uses, flipped))
        if is_one_of_many:
            context.doubts.insert(0, "the claim has too many readings to try them all: add brackets")
        try:
            if failure:
                raise copy(failure)
            return read(Parser(context))
        except Reshape as reshape:
            if not reshape.guess.firm:
                pending.append(guesses | {reshape.key: Guess(0, firm=False)})
            pending.append(guesses | {reshape.key: reshape.guess})
        except ShapeError as error:
            unsure = ReadError(f"{error.message}; declare each array's shape", error.source, error.span)
            errors.append(error if context.shapes_are_declared() else unsure)
        except RecursionError:
            raise ReadError("the formula is nested too deeply") from None
    raise errors[0] if errors else ReadError("the shapes of the undeclared names could not be worked out: declare them")


@lru_cache(maxsize=256)
def _survey_hypotheses(given: tuple[str, ...]) -> Survey:
    return survey([tokenise(each) for each in given])


@lru_cache(maxsize=256)
def _after_hypotheses(
    given: tuple[str, ...], uses: Survey, guesses: frozenset[tuple[Key, Guess]], flipped: frozenset[Choice]
) -> tuple[Context, Exception | None]:
    """With what stopped the reading, if anything did. Many claims share the context: change only a branch of it."""
    context = Context(uses, dict(guesses), flipped)
    try:
        read_hypotheses(Parser(context), [tokens for each in given if (tokens := tokenise(each))])
    except (ReadError, Reshape, RecursionError) as failure:
        return context, copy(failure)  # without its traceback
    return context, None
