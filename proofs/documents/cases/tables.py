"""Arbitrary distributions as arbitrary positive tables over finite ranges.

All the densities that share a letter are marginals and conditionals of one table, so the sum rule and the product
rule hold by construction and nothing else does. An integral over a variable becomes a sum over its range.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from derive.reader.survey import survey
from derive.reader.tokens import Tokens, has, letters_in, runs_in, split
from proofs.documents.cases.information import NotAbstract, as_sums
from proofs.documents.context.densities import Density, Item, densities_in, density_at, rewritten
from proofs.documents.context.scope import Fact, View
from proofs.documents.context.terms import Name, derivative_variables, tokens_of, written

_MOST_VARIABLES = 4


class Tabled(NamedTuple):
    sides: tuple[str, ...]
    facts: tuple[Fact, ...]
    kept: frozenset[str]
    """The document's own names, as against the new letters."""
    varying: tuple[str, ...] = ()
    variables: int = 0
    is_faithful: bool = False
    """A counterexample is one to the formula as written, unless the variables are known to be independent."""


def as_tables(sides: tuple[str, ...], view: View, *, conditions_matter: bool = True) -> Tabled | None:
    """Without `conditions_matter`, what stands only right of the bars is ignored, as parameters are."""
    try:
        joined = as_sums(" = ".join(sides), view.lexicon) if all(map(tokens_of, sides)) else ""
        return _Tables(tokens_of(joined), view, conditions_matter).tabled(len(sides))
    except NotAbstract:
        return None


def as_unknowns(sides: tuple[str, ...], view: View) -> Tabled | None:
    """Each density, and each expectation, as a number of its own: enough for a step that is plain algebra."""
    lexicon, tables = view.lexicon, dict[str, Fact]()
    whole = tokens_of(" = ".join(sides))
    bound = survey([whole]).indices
    items = [item for each in densities_in(whole, lexicon) for item in each.items]
    if any(item.name.stem in bound for item in items) or any(has(run, ["int"]) for run in runs_in(whole)):
        return None
    letters = _unused_tables(whole)

    def replace(run: Tokens, at: int) -> tuple[str, int] | None:
        density = density_at(run, at, lexicon)
        if (end := density.end if density else _end_of_unknown(run, at, view)) is None:
            return None
        indices: list[str] = []

        def blank(inner: Tokens, place: int) -> tuple[str, int] | None:
            if inner[place].kind == "letter" and inner[place].text in lexicon.indices and not inner[place].bold:
                indices.append(inner[place].text)
                return "?", place + 1
            return None

        key = rewritten(run[at:end], blank)
        if key not in tables:
            tables[key] = _stated(next(letters), "abcdefgh"[: len(indices)], "> 0" if density else r"\in \mathbb{R}")
        return _entry(tables[key].subject.stem, indices), end

    try:
        rewritten_sides = tuple(rewritten(tokens_of(side), replace) for side in sides)
    except NotAbstract:
        return None
    return Tabled(rewritten_sides, tuple(tables.values()), _bases(whole, view)) if tables else None


def _end_of_unknown(run: Tokens, at: int, view: View) -> int | None:
    """Of an expectation, or of an undefined function of several things."""
    taken = view.lexicon.take(run, at)
    if taken and taken[0].called and not view.about(taken[0]) and not taken[0].bold:
        name, _, end = taken
        if name.stem in (r"\mathbb{E}", "E") or (
            name.stem[0] != "\\" and name.stem != "N" and has(run[end].inside, [";", ","])
        ):
            return end + 1
    return None


def _bases(whole: Tokens, view: View) -> frozenset[str]:
    return frozenset(name.base for name in view.lexicon.names_in(whole))


def _unused_tables(whole: Tokens) -> Iterator[str]:
    taken = letters_in(whole)
    yield from (name for letter in "PQRSTUVWABCDFGHJKLMXYZ" if (name := rf"\check{{{letter}}}") not in taken)
    raise NotAbstract


def _entry(table: str, indices: list[str] | str) -> str:
    return f"{table}_{{{', '.join(indices)}}}" if indices else table


def _stated(table: str, indices: list[str] | str, predicate: str, binary: tuple[str, ...] = ()) -> Fact:
    ranges = [rf"{each} = 1, \dots, 2" if each in binary else rf"\forall {each}" for each in indices]
    latex = r", \quad ".join([f"{_entry(table, indices)} {predicate}", *ranges])
    return Fact("bound", (Name(table, "", tuple(indices), False, table),), latex)


def _positive(table: str, indices: list[str] | str, binary: tuple[str, ...] = ()) -> Fact:
    return _stated(table, indices, "> 0", binary)


class _Tables:
    def __init__(self, whole: Tokens, view: View, conditions_matter: bool) -> None:
        self.whole, self.view, self.lexicon = whole, view, view.lexicon
        self.densities = list(densities_in(whole, self.lexicon))
        items = [item for each in self.densities for item in each.items]
        self.summed = {name.latex.lower() for name in self._bound_names()}
        self.is_faithful = True
        self.exact_case = any(
            len({item.name.stem.lower() + item.name.label for item in each.items})
            < len({item.name.latex for item in each.items})
            for each in self.densities
        )
        self.one_hot = all(
            written(item.value) == "1" for item in items if item.value and item.value[0].kind == "number"
        )
        random = {self._variable(item) for each in self.densities for item in each.values}
        self.parameters = {
            self._variable(item)
            for item in items
            if self._variable(item) not in random and item.name.latex.lower() not in self.summed
            if not conditions_matter
            or item.name.stem.startswith("\\")
            or all(self._variable(item) in map(self._variable, each.given) for each in self.densities)
        }
        variables = dict.fromkeys(self._variable(item) for item in items if self._variable(item) not in self.parameters)
        slices = {
            tuple(dict.fromkeys(index for item in self._random(each) for index in self._slice(item)))
            for each in self.densities
        }
        arities = {(self._variable(item), len(self._slice(item))) for item in items}
        is_mixed = len(arities) > len({variable for variable, _ in arities}) or (
            len({len(each) for each in slices}) > 1 and not self._has_shared_labels()
        )
        if (
            not variables
            or len(variables) > _MOST_VARIABLES
            or is_mixed
            or (
                any(item.is_list for each in self.densities for item in self._random(each))
                and len({item.is_list for item in items if self._variable(item) in variables and item.name.label}) > 1
            )
        ):
            raise NotAbstract
        free = (letter for letter in "abcfghlmrsuvwoyzx" if letter not in letters_in(whole) | self.lexicon.indices)
        self.letters = {variable: next(free, "") for variable in [*variables, "slice"]}
        if "" in self.letters.values():
            raise NotAbstract
        self.binary = {self._variable(item) for item in items if self._value(item).isdigit()}
        self.unused = _unused_tables(whole)
        self.names: dict[object, str] = {}
        self.facts: list[Fact] = []
        self.moved = {
            call.name.base: call.name for each in derivative_variables(whole) if (call := self.lexicon.plain(each))
        }

    def tabled(self, count: int) -> Tabled:
        sides = tuple(rewritten(side, self._rewrite) for side in split(self.whole, "="))
        if len(sides) != count or not self.facts:
            raise NotAbstract
        first = self.densities[0]
        varying = tuple(index for item in first.values if not (index := self._index(item)).isdigit())
        return Tabled(
            sides, tuple(self.facts), _bases(self.whole, self.view), varying, len(self.letters) - 1, self.is_faithful
        )

    def _bound_names(self) -> Iterator[Name]:
        for run in runs_in(self.whole):
            for at, token in enumerate(run[:-1]):
                if token.sign == "sum" and run[at + 1].sign == "_" and at + 2 < len(run):
                    yield from self.lexicon.names_in(split(run[at + 2].contents, "in", "=")[0])
                elif token.is_letter("d") and has(run, ["int"]) and (taken := self.lexicon.take(run, at + 1)):
                    yield taken[0]

    def _has_shared_labels(self) -> bool:
        """Whether the formula is about one member only, so that what has no index can be taken to belong to it."""
        indices = {index for each in self.densities for item in self._random(each) for index in self._slice(item)}
        return len(indices) == 1 and indices.isdisjoint(survey([self.whole]).indices)

    def _is_labelled(self, item: Item) -> bool:
        r"""Whether the subscript is the value, as in \mathcal{C}_k or the one-hot t_k = 1."""
        name = item.name
        if name.stem.startswith(r"\mathcal") or name.stem in ("C", r"\omega"):
            return not item.value and (len(name.indices) == 1 or name.label[1:].isdigit())
        return self.one_hot and written(item.value) == "1" and name.indices[-1:] in (("k",), ("c",))

    def _variable(self, item: Item) -> str:
        name = item.name
        if self._is_labelled(item):
            return name.stem.lower()
        primes = "" if name.latex.lower() in self.summed else "'" * name.latex.count("'")
        label = "" if item.is_list else name.label
        return (name.stem + "*" * name.bold if self.exact_case else name.stem.lower()) + label + primes

    def _value(self, item: Item) -> str:
        if self._is_labelled(item):
            return item.name.indices[-1] if item.name.indices else item.name.label[1:]
        return {"0": "2", "- 1": "2"}.get(written(item.value), written(item.value))

    def _slice(self, item: Item) -> tuple[str, ...]:
        return item.name.indices[:-1] if self._is_labelled(item) else item.name.indices

    def _random(self, density: Density) -> list[Item]:
        return [item for item in density.items if self._variable(item) not in self.parameters]

    def _index(self, item: Item) -> str:
        value = self._value(item)
        if value.isdigit() and value not in ("1", "2"):
            raise NotAbstract
        if value.isdigit() or (value in self.lexicon.indices and value.lower() != item.variable):
            return value
        if value and not value.lower().startswith(item.variable):
            raise NotAbstract
        is_other_value = "'" in value or ("'" in item.name.latex and item.name.latex.lower() in self.summed)
        return self.letters[self._variable(item)] + "'" * is_other_value

    def _index_of(self, name: Name) -> str | None:
        return self._index(Item(name)) if self._variable(Item(name)) in self.letters else None

    def _rewrite(self, run: Tokens, at: int) -> tuple[str, int] | None:
        token = run[at]
        if density := density_at(run, at, self.lexicon):
            return self._ratio(density), density.end
        if token.sign == "sum" and has(run[at + 1 : at + 2], ["_"]) and at + 2 < len(run):
            names = [self.lexicon.plain(split(each, "in")[0]) for each in split(run[at + 2].contents, ",")]
            indices = [self._index_of(call.name) if call else None for call in names]
            if all(indices):
                return " ".join(rf"\sum_{{{index}}}" for index in indices), at + 3
            return written(run[at : at + 3]), at + 3
        if token.sign == "int":
            return self._integral(run, at)
        if token.is_letter("T") and not token.bold and (len(run) == 1 or run[at - 1].sign == "^"):
            return None
        if taken := self.lexicon.take(run, at):
            return self._named(run, taken[0], taken[1][0], taken[2])
        return None

    def _integral(self, run: Tokens, at: int) -> tuple[str, int]:
        start, opened, indices = at, 0, list[str]()
        while has(run[start : start + 1], ["int", "_", "^"]):
            opened, start = opened + (run[start].sign == "int"), start + (1 if run[start].sign == "int" else 2)
        end, body_end, inner = start, start, 0
        while end < len(run) - 1 and len(indices) < opened:
            taken = self.lexicon.take(run, end + 1) if run[end].is_letter("d") else None
            inner += run[end].sign == "int"
            if taken and inner:
                inner -= 1
            elif taken and (index := self._index_of(taken[0])):
                body_end, end = body_end if indices else end, taken[2] - 1
                indices.append(index)
                opened += len(indices) == opened and end + 2 < len(run) and run[end + 1].is_letter("d")
            end += 1
        limits = written(run[at:start])
        if len(indices) < opened or (has(run[at:start], ["^"]) and limits.count("infty") < 2 * len(indices)):
            raise NotAbstract
        sums = " ".join(rf"\sum_{{{index}}}" for index in indices)
        return rf"\left( {sums} \left[ {rewritten(run[start:body_end], self._rewrite)} \right] \right)", end

    def _named(self, run: Tokens, name: Name, exponent: Tokens, end: int) -> tuple[str, int] | None:
        """The value of a variable, and an unknown function of variables, are tables too."""
        power = f"^{{{written(exponent)}}}" if exponent else ""
        if name.base in self.moved:
            return name.base + power, end
        if (index := self._index_of(name)) and all(
            len(self._slice(item)) == len(name.indices)
            for each in self.densities
            for item in each.items
            if item.variable == name.stem.lower()
        ):
            self.is_faithful &= not name.bold and not any(has(each, ["int"]) for each in runs_in(self.whole))
            return self._real_table(self._variable(Item(name)), [*name.indices, index]) + power, end
        facts = self.view.about(name)
        if any(
            self._index_of(each)
            for fact in facts
            if fact.kind == "definition" and fact.parameters is None
            for each in self.view.depends(fact.body).values()
        ):
            self.is_faithful = False
        if name.called and not any(fact.kind == "definition" for fact in facts):
            arguments = [self.lexicon.plain(each) for each in split(run[end].inside, ",", ";")]
            indices = [self._index_of(call.name) for call in arguments if call]
            if all(arguments) and any(indices) and not self.moved:
                self.is_faithful &= not facts
                others = tuple(call.latex for call, index in zip(arguments, indices, strict=True) if call and not index)
                return self._real_table((name.base, others), [*name.indices, *filter(None, indices)]) + power, end + 1
        return (name.latex + power, end) if not name.called or name.indices else None

    def _real_table(self, key: object, indices: list[str]) -> str:
        if key not in self.names:
            self.names[key] = next(self.unused)
            self.facts.append(_stated(self.names[key], "abcdefgh"[: len(indices)], r"\in \mathbb{R}"))
        return _entry(self.names[key], indices)

    def _key(self, density: Density) -> tuple[str, tuple[str, ...]]:
        """θ and θ^old make different tables; θ and no θ do not."""
        variants = {
            item.name.latex
            for item in density.given
            if self._variable(item) in self.parameters
            and (item.name.letter != item.name.stem or item.name.label or "'" in item.name.latex)
        }
        everywhere = {
            latex
            for latex in variants
            if all(
                latex in [item.name.latex for item in each.given]
                for each in self.densities
                if each.family == density.family
            )
        }
        label = (
            density.head.label
            if "^" in density.head.label or (density.head.label[1:2].isalnum() and density.head.label[1:] not in "XYZ")
            else ""
        )
        return density.family + label + "".join(density.head.indices), tuple(sorted(variants - everywhere))

    def _ratio(self, density: Density) -> str:
        key = self._key(density)
        alike = [each for each in self.densities if self._key(each) == key]
        variables = list(dict.fromkeys(self._variable(item) for each in alike for item in self._random(each)))
        slices = list(
            dict.fromkeys(
                index
                for each in ([density] if any(map(self._slice, self._random(density))) else alike)
                for item in self._random(each)
                for index in self._slice(item)
            )
        )
        if len(slices) > 1:
            raise NotAbstract
        if key not in self.names:
            self.names[key] = next(self.unused)
            self._declare(self.names[key], [*["slice"] * len(slices), *variables], alike)

        def marginal(items: list[Item]) -> str:
            fixed = {self._variable(item): self._index(item) for item in items}
            dummies = {each: self.letters[each] + "''" for each in variables if each not in fixed}
            entry = _entry(self.names[key], [*slices, *((fixed | dummies)[each] for each in variables)])
            return " ".join([*(rf"\sum_{{{dummy}}}" for dummy in dummies.values()), entry])

        given = [item for item in self._random(density) if item in density.given]
        return rf"\left( \frac{{{marginal(self._random(density))}}}{{{marginal(given)}}} \right)"

    def _declare(self, table: str, variables: list[str], densities: list[Density]) -> None:
        """A table that is differentiated depends on the parameter, and to second order in any way."""
        indices = [self.letters[each] for each in variables]
        binary = tuple(self.letters[each] for each in variables if each in self.binary)
        mentioned = {item.name.base for each in densities for item in each.given} | {
            each.head.label[1:] for each in densities
        }
        moved = [base for base in self.moved if base in mentioned or not mentioned - {""}]
        if not moved:
            self.facts.append(_positive(table, indices, binary))
            return
        terms = []
        for factor in ["", *moved, *(f"{base}^2" for base in moved)]:
            self.facts.append(_stated(part := next(self.unused), indices, r"\in \mathbb{R}", binary))
            terms.append(f"{_entry(part, indices)} {factor}")
        self.is_faithful = False
        self.facts.append(_stated(table, indices, rf":= \exp({' + '.join(terms)})"))
