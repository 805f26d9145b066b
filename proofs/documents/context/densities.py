"""Densities such as p(x | θ), and writing out the definitions that the reader cannot take as they stand."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from derive.reader.survey import survey
from derive.reader.tokens import BRACKETS, RELATIONS, Token, Tokens, has, runs_in, split, unwrapped
from proofs.documents.context.scope import Fact, View
from proofs.documents.context.terms import Lexicon, Name, every_token, has_chance, tokens_of, written

_DENSITIES = frozenset(["p", "q", "P", r"\mathbb{P}", "Pr", "Prob"])
_DENSITIES_WITH_BAR = frozenset(["f", r"\pi", "Q", "g", "r"])
_MAY_HIDE = re.compile(r"(?<![A-Za-z])[pqPE](?![A-Za-z])|Pr|KL|mid|\|")
_DEEPEST = 6
_LONGEST = 8000
Rewriter = Callable[[Tokens, int], tuple[str, int] | None]
"""What to write for the tokens that start at a place, and where they end."""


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


def rewritten(tokens: Tokens, rewriter: Rewriter) -> str:
    result: list[Token] = []
    at = 0
    while at < len(tokens):
        token = tokens[at]
        if found := rewriter(tokens, at):
            text, at = found
            is_script = bool(result) and result[-1].sign in ("_", "^")
            result.append(_verbatim(f"{{{text}}}" if is_script else text or " "))
            continue
        if token.inside:
            token = token._replace(inside=(_verbatim(rewritten(token.inside, rewriter)),))
        result.append(token)
        at += 1
    return written(result)


def _verbatim(latex: str) -> Token:
    return Token("number", latex, "", 0, 0)


def density_at(tokens: Tokens, at: int, lexicon: Lexicon) -> Density | None:
    token = tokens[at]
    letter = re.sub(r"\\(?:hat|tilde)\{(\w)\}", r"\1", token.text)
    if letter not in _DENSITIES | _DENSITIES_WITH_BAR or token.bold:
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
        yield from filter(None, (density_at(run, at, lexicon) for at in range(len(run))))


def is_abstract(latex: str, view: View) -> bool:
    """Whether it has a density or an entropy that nothing makes concrete."""
    tokens = tokens_of(latex)
    if any(not is_modelled(each, view) and not _is_function(each, view) for each in densities_in(tokens, view.lexicon)):
        return True
    is_informational = re.search(r"KL|(?<![A-Za-z\\])[HI]\}?\s*(?:\\left)?[(\[]|\{E\}_|E_", latex)
    return bool(is_informational) and not any(fact.kind == "draw" for fact in view.select(latex))


def is_modelled(density: Density, view: View) -> bool:
    """Whether the document says how each of its variables is drawn."""
    return density.family == "p" and all(
        any(fact.kind == "draw" for fact in view.select(_member(item))) and not _is_parameter(item.name, view)
        for item in density.values
    )


def _member(item: Item) -> str:
    return item.name.stem + "_i" if item.is_list else item.name.latex


def _is_parameter(name: Name, view: View) -> bool:
    facts = view.about(name._replace(label="", indices=("i",)) if name.label[1:2].isdigit() else name)
    return not any(fact.kind in ("draw", "definition") for fact in facts)


def _is_function(density: Density, view: View) -> bool:
    return any(fact.kind == "definition" for fact in view.about(density.head))


def defined_density(density: Density, view: View) -> tuple[Fact, dict[str, str]] | None:
    """Its definition, and what to put for the names in that."""
    for fact in reversed(view.densities(density.family)):
        pattern = density_at(tokens_of(fact.latex), 0, view.lexicon)
        if pattern and (values := _matched(pattern, density, fact, view)) is not None:
            return fact, values
    return None


def _matched(pattern: Density, density: Density, fact: Fact, view: View) -> dict[str, str] | None:
    """Parameters right of the bar come and go; random variables do not."""
    if pattern.head.label != density.head.label and "^" in pattern.head.label + density.head.label:
        return None
    if [item.name.stem for item in pattern.values] != [item.name.stem for item in density.values]:
        return None
    ours, theirs = ({item.name.stem: item for item in each.items} for each in (pattern, density))
    if len(ours) < len(pattern.items) and [each.name for each in pattern.items] != [
        each.name for each in density.items
    ]:
        return None
    for stem in ours.keys() ^ theirs.keys():
        item = ours.get(stem) or theirs[stem]
        if stem in view.scope.random or item.value or item.name.letter != stem:
            return None
    values: dict[str, str] = {}
    inside = view.lexicon.names(fact.body)
    for old, new in ((ours[stem], theirs[stem]) for stem in ours if stem in theirs):
        if old.is_list != new.is_list or (old.value and not new.value):
            return None
        if old.value and written(old.value) != written(new.value):
            if old.value[0].kind != "letter" or len(old.value) > 1:
                return None
            values[written(old.value)] = written(new.value)
        elif new.value and not old.value:
            values[_key(old.name)] = written(new.value)
        elif len(old.name.indices) == 1 and not old.name.label and len(new.name.indices) + bool(new.name.label) == 1:
            values[old.name.indices[0]] = "".join(new.name.indices) or new.name.label[1:]
        elif _key(old.name) != _key(new.name):
            if old.name.indices or any(name.stem == old.name.stem and name.indices for name in inside):
                return None
            values[_key(old.name)] = new.name.latex
    return {old: new for old, new in values.items() if old != new}


def _key(name: Name) -> str:
    return name.base + "".join(name.indices) + "'" * name.latex.count("'")


def substituted(body: str, values: Mapping[str, str], view: View) -> str | None:
    """None if an index would be captured, or if a name hides in a definition."""
    tokens, lexicon = tokens_of(body), view.lexicon
    arriving = {token.text for value in values.values() for token in every_token(tokens_of(value))}
    direct = {name.base for name in lexicon.names(body)}
    if arriving & survey([tokens]).indices or any(old in view.depends(body) and old not in direct for old in values):
        return None

    def put(run: Tokens, at: int) -> tuple[str, int] | None:
        taken = lexicon.take(run, at)
        if taken and not taken[1][0] and (value := values.get(_key(taken[0]))):
            return value if lexicon.plain(tokens_of(value)) or value.isdigit() else f"({value})", taken[2]
        return None

    return rewritten(tokens, put)


def written_out(latex: str, view: View, densities: bool, active: tuple[Fact, ...] = ()) -> str:
    """With each definition that hides a density put in, and with `densities` each defined density too."""
    lexicon, changed = view.lexicon, False

    def put(fact: Fact, values: Mapping[str, str], end: int) -> tuple[str, int] | None:
        nonlocal changed
        if fact in active or len(active) > _DEEPEST or (body := substituted(fact.body, values, view)) is None:
            return None
        body, changed = written_out(body, view, densities, (*active, fact)), True
        return (rf"\left( {body} \right)", end) if len(body) < _LONGEST else None

    def expand(run: Tokens, at: int) -> tuple[str, int] | None:
        nonlocal changed
        density = density_at(run, at, lexicon)
        if density and densities and (found := defined_density(density, view)):
            return put(*found, density.end)
        taken = lexicon.take(run, at)
        if (
            not taken
            or taken[1][0]
            or (at and run[at - 1].sign in ("_", "partial") and len(run) == 2 and not _has_body(taken[0], view))
        ):
            return None
        name, _, end = taken
        fact = next((each for each in view.about(name) if each.kind == "definition" and not each.fixed), None)
        if fact is None or len(fact.subject.indices) != len(name.indices) or "'" in name.latex:
            return None
        values = {old: new for old, new in zip(fact.subject.indices, name.indices, strict=True) if old != new}
        is_called = fact.parameters is not None and has(run[end : end + 1], BRACKETS)
        arguments = [written(each) for each in split(run[end].inside, ",", ";", "given")] if is_called else []
        only_lists = is_called and (fact.bundled or len(arguments) != len(fact.parameters or ()))
        if only_lists and not _lists_the_same(run[end].inside, fact, view):
            members = _other_members(fact, arguments, lexicon)
            return put(fact, values | members, end + 1) if members else None
        if is_called and not only_lists:
            values |= {
                _key(lexicon.names(old)[0]): new
                for old, new in zip(fact.parameters or (), arguments, strict=True)
                if old != new and lexicon.names(old)
            }
        if fact.bundled or _hides_density(fact, view):
            return put(fact, values, end + is_called)
        changed |= only_lists
        return (name.latex, end + 1) if only_lists else None

    result = rewritten(tokens_of(latex), expand)
    return result if changed else latex


def _other_members(fact: Fact, arguments: list[str], lexicon: Lexicon) -> dict[str, str]:
    """What to put for what, where f(x_i) was defined and f(x_j) or f(y) is used."""
    pairs = [
        (lexicon.plain(tokens_of(old)), lexicon.plain(tokens_of(new)))
        for old, new in zip(fact.parameters or (), arguments, strict=False)
    ]
    values: dict[str, str] = {}
    for old, new in pairs:
        if old is None or new is None or len(arguments) != len(fact.parameters or ()):
            return {}
        if old.name.base == new.name.base and len(old.name.indices) == len(new.name.indices) > 0:
            values |= dict(zip(old.name.indices, new.name.indices, strict=True))
        else:
            values[_key(old.name)] = new.name.latex
    return {old: new for old, new in values.items() if old != new}


def _has_body(name: Name, view: View) -> bool:
    return any(fact.kind == "definition" and fact.parameters is not None for fact in view.about(name))


def _lists_the_same(arguments: Tokens, fact: Fact, view: View) -> bool:
    """Whether the arguments are the function's own variables, and not values put in for them."""
    if written(arguments).replace(" ", "") == ",".join(fact.parameters or ()).replace(" ", ""):
        return True
    names = list(view.lexicon.names_in(arguments))
    own = {name.base: name.indices for each in fact.parameters or () for name in view.lexicon.names(each)}
    if any(own.get(name.base, name.indices) != name.indices for name in names) or (
        len(own) == 1 and len(names) == 1 and names[0].base not in own
    ):
        return False
    if any(name.label[1:].isdigit() and name.base not in own and name.stem in own for name in names):
        return False
    has_values = has(arguments, ["+", "-"]) or any(part and part[0].kind == "number" for part in split(arguments, ","))
    return not has_values and not any(name.letter != name.stem or "^" in name.label for name in names)


def _hides_density(fact: Fact, view: View) -> bool:
    facts = [fact, *(each for each in view.select(fact.body) if each.kind == "definition" and not each.fixed)]
    if not any(each.bundled or _MAY_HIDE.search(each.body) for each in facts):
        return False
    bodies = [tokens_of(each.body) for each in facts]
    has_list = any(each.bundled for each in facts[1:])
    has_density = any(not _is_function(each, view) for body in bodies for each in densities_in(body, view.lexicon))
    return has_list or has_density or (any(map(has_chance, bodies)) and is_abstract(fact.body, view))
