"""What a `derive:` comment says: hypotheses, which are taken as they stand, or `fixed`, `varying` or `skip`."""

import re
from collections.abc import Mapping

from derive.reader.tokens import split
from proofs.documents.argument.declarations import declarations, is_range, statement_of
from proofs.documents.argument.steps import Steps
from proofs.documents.argument.targets import target_of
from proofs.documents.argument.thread import Thread
from proofs.documents.context.ranges import for_all, stated_ranges
from proofs.documents.context.scope import Fact
from proofs.documents.context.terms import Lexicon, tokens_of
from proofs.documents.source.chains import Chain, chains_in
from proofs.documents.source.text import Text

_ORDER = re.compile(r"\s*(fixed|varying)\s+(.+)", re.DOTALL)


def read_note(note: Text, steps: Steps, thread: Thread) -> None:
    if note.string.strip() == "skip":
        steps.skips_next_display = True
    elif order := _ORDER.fullmatch(note.string):
        _obey(order[1], order[2].strip("$ "), thread)
    else:
        _suppose(note.sub(re.compile(r"\$"), " "), thread)


def _obey(order: str, listed: str, thread: Thread) -> None:
    scope = thread.scope
    names = [call.name for call in map(scope.lexicon.plain, split(tokens_of(listed), ",")) if call]
    if order == "varying":
        thread.passage.varying = tuple(name.latex for name in names)
    else:
        for name in names:
            scope.hold_fixed(name)


def _suppose(note: Text, thread: Thread) -> None:
    scope, text = thread.scope, note.string.strip()
    ranges = thread.passage.ranges | dict(stated_ranges(text))
    for chain in (each for each in chains_in(note) if not is_range(each)):
        for fact in _facts(chain, text, scope.lexicon, ranges):
            for doubt in [each for name in fact.subjects for each in scope.about(name.base) if each.kind == "doubt"]:
                scope.change(doubt, None)
            scope.add(fact)


def _facts(chain: Chain, text: str, lexicon: Lexicon, ranges: Mapping[str, str]) -> list[Fact]:
    if chain.signs and (declared := declarations(chain, lexicon, ranges)):
        return declared
    sides = [side.string for side in chain.sides]
    target = target_of(tokens_of(sides[0]), lexicon)
    is_equation = [sign.kind for sign in chain.signs] in (["="], [":="])
    if target and is_equation and not target.is_recursive(sides[1]):
        return [target.definition(sides[1])]
    statement = statement_of(chain, sides) if chain.signs else text
    names = [name for name in lexicon.names(statement) if name.indices or name.stem not in ranges.values()]
    return (
        [Fact("constraint", tuple(names), for_all(statement, names, ranges) if chain.signs else text)] if names else []
    )
