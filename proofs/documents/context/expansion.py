"""Writing out the definitions that the reader cannot take as they stand: densities, and functions of lists."""

import re
from collections.abc import Mapping

from derive.reader.survey import survey
from derive.reader.tokens import BRACKETS, Tokens, has, split
from proofs.documents.context.densities import Density, densities_in, density_at, is_abstract, is_function
from proofs.documents.context.scope import Fact
from proofs.documents.context.terms import (
    Lexicon,
    Name,
    every_token,
    has_chance,
    rewritten,
    rewritten_latex,
    tokens_of,
    written,
)
from proofs.documents.context.view import View

_MAY_HIDE = re.compile(r"(?<![A-Za-z])[pqPE](?![A-Za-z])|Pr|KL|mid|\|")
_DEEPEST = 6
_LONGEST = 8000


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


def _substituted(body: str, values: Mapping[str, str], view: View) -> str | None:
    """None if an index would be captured, or if a name hides in a definition."""
    tokens, lexicon = tokens_of(body), view.lexicon
    arriving = {token.text for value in values.values() for token in every_token(tokens_of(value))}
    direct = lexicon.bases(body)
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

    def put(fact: Fact, values: Mapping[str, str], end: int) -> tuple[str, int] | None:
        if fact in active or len(active) > _DEEPEST or (body := _substituted(fact.body, values, view)) is None:
            return None
        body = written_out(body, view, densities, (*active, fact))
        return (rf"\left( {body} \right)", end) if len(body) < _LONGEST else None

    def expand(run: Tokens, at: int) -> tuple[str, int] | None:
        density = density_at(run, at, view.lexicon) if densities else None
        if density and (found := defined_density(density, view)):
            return put(*found, density.end)
        if not (used := _defined_at(run, at, view)):
            return None
        name, fact, end = used
        values = {old: new for old, new in zip(fact.subject.indices, name.indices, strict=True) if old != new}
        is_called = fact.parameters is not None and has(run[end : end + 1], BRACKETS)
        arguments = [written(each) for each in split(run[end].inside, ",", ";", "given")] if is_called else []
        only_lists = is_called and (fact.bundled or len(arguments) != len(fact.parameters or ()))
        if only_lists and not _lists_the_same(run[end].inside, fact, view):
            members = _other_members(fact, arguments, view.lexicon)
            return put(fact, values | members, end + 1) if members else None
        if is_called and not only_lists:
            changed = [(old, new) for old, new in zip(fact.parameters or (), arguments, strict=True) if old != new]
            values |= {_key(name): new for old, new in changed for name in view.lexicon.names(old)[:1]}
        if fact.bundled or _hides_density(fact, view):
            return put(fact, values, end + is_called)
        return (name.latex, end + 1) if only_lists else None

    names = view.lexicon.names(latex)
    has_definition = any(
        _needs_writing(fact, view) for name in names for fact in view.about(name) if fact.kind == "definition"
    )
    return rewritten_latex(latex, expand) if has_definition or (densities and _MAY_HIDE.search(latex)) else latex


def _needs_writing(definition: Fact, view: View) -> bool:
    return definition.parameters is not None or _hides_density(definition, view)


def _defined_at(run: Tokens, at: int, view: View) -> tuple[Name, Fact, int] | None:
    """The defined name that starts here, its definition, and where it ends."""
    taken = view.lexicon.take(run, at)
    if not taken or taken[1][0]:
        return None
    name, _, end = taken
    is_variable = at and len(run) == 2 and run[0].sign in ("_", "partial") and not _has_body(name, view)
    fact = next((each for each in view.about(name) if each.kind == "definition" and not each.fixed), None)
    if is_variable or fact is None or len(fact.subject.indices) != len(name.indices) or name.is_derived:
        return None
    return name, fact, end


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
    hides = any(not is_function(each, view) for body in bodies for each in densities_in(body, view.lexicon))
    return has_list or hides or (any(map(has_chance, bodies)) and is_abstract(fact.body, view))
