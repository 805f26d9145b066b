"""Densities such as p(x | θ), and whether the document makes them concrete."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from derive.reader.tokens import RELATIONS, Tokens, has, runs_in, split, unwrapped
from proofs.documents.context.terms import Lexicon, Name, tokens_of
from proofs.documents.context.view import View

_DENSITIES = frozenset(["p", "q", "P", r"\mathbb{P}", "Pr", "Prob"])
_DENSITIES_WITH_BAR = frozenset(["f", r"\pi", "Q", "g", "r"])
_HEADS = {
    spelling: letter
    for letter in _DENSITIES | _DENSITIES_WITH_BAR
    for spelling in (letter, rf"\hat{{{letter}}}", rf"\tilde{{{letter}}}")[: 3 if len(letter) == 1 else 1]
}


class Item(NamedTuple):
    """A variable in a density, with the value that it is said to equal."""

    name: Name
    value: Tokens = ()
    is_list: bool = False
    """As in x_1, …, x_n."""

    @property
    def variable(self) -> str:
        return self.name.stem.lower()


class Density(NamedTuple):
    head: Name
    values: tuple[Item, ...]
    given: tuple[Item, ...]
    end: int

    @property
    def family(self) -> str:
        return "p" if self.head.stem in ("P", r"\mathbb{P}", "Pr", "Prob") else self.head.stem

    @property
    def items(self) -> tuple[Item, ...]:
        return self.values + self.given


def density_at(tokens: Tokens, at: int, lexicon: Lexicon) -> Density | None:
    token = tokens[at]
    if (letter := _HEADS.get(token.text)) is None or token.bold:
        return None
    taken = (
        lexicon.take((*tokens[:at], token._replace(kind="letter"), *tokens[at + 1 : at + 8]), at)
        if token.kind == "word"
        else lexicon.take(tokens, at)
    )
    if not taken or not taken[0].called or taken[1][0]:
        return None
    head, _, end = taken
    first, *conditions = split(tokens[end].inside, "given", ";")
    values = items_in(first, lexicon)
    given = [items_in(each, lexicon) for each in conditions]
    if not values or None in given or (letter in _DENSITIES_WITH_BAR and not has(tokens[end].inside, ["given"])):
        return None
    return Density(head, tuple(values), tuple(item for each in given for item in each or ()), end + 1)


def items_in(tokens: Tokens, lexicon: Lexicon) -> list[Item] | None:
    items: list[Item] = []
    parts = split(unwrapped(tokens, "()"), ",")
    for at, part in enumerate(parts):
        subject, *value = split(unwrapped(part, "()"), "=")
        if has(part, ["..."]) and items:
            items[-1] = items[-1]._replace(is_list=True)
        elif at and has(parts[at - 1], ["..."]):
            continue
        elif (call := lexicon.plain(subject)) and len(value) < 2 and not has(part, RELATIONS - {"="}):
            items.append(Item(call.name, value[0] if value else (), ":" in call.name.latex))
        else:
            return None
    return items


def densities_in(tokens: Tokens, lexicon: Lexicon) -> Iterator[Density]:
    for run in runs_in(tokens):
        yield from filter(None, (density_at(run, at, lexicon) for at, token in enumerate(run) if token.text in _HEADS))


def has_density(tokens: Tokens, lexicon: Lexicon) -> bool:
    return any(densities_in(tokens, lexicon))


def is_abstract(latex: str, view: View) -> bool:
    """Whether it has a density or an entropy that nothing makes concrete."""
    tokens = tokens_of(latex)
    if any(not is_modelled(each, view) and not is_function(each, view) for each in densities_in(tokens, view.lexicon)):
        return True
    is_informational = re.search(r"KL|(?<![A-Za-z\\])[HI]\}?\s*(?:\\left)?[(\[]|\{E\}_|E_", latex)
    return bool(is_informational) and not view.has_draw(latex)


def is_modelled(density: Density, view: View) -> bool:
    """Whether the document says how each of its variables is drawn."""
    return density.family == "p" and all(
        view.has_draw(_member(item)) and not _is_parameter(item.name, view) for item in density.values
    )


def _member(item: Item) -> str:
    return item.name.stem + "_i" if item.is_list else item.name.latex


def _is_parameter(name: Name, view: View) -> bool:
    facts = view.about(name._replace(label="", indices=("i",)) if name.label[1:2].isdigit() else name)
    return not any(fact.kind in ("draw", "definition") for fact in facts)


def is_function(density: Density, view: View) -> bool:
    return any(fact.kind == "definition" for fact in view.about(density.head))
