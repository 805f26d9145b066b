"""Arbitrary distributions as arbitrary positive tables over finite ranges.

All the densities that share a letter are marginals and conditionals of one table, so the sum rule and the product
rule hold by construction and nothing else does. An integral over a variable becomes a sum over its range.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from derive.reader.tokens import Tokens, has, letters_in, runs_in, split
from proofs.documents.cases.information import NotAbstract, as_sums
from proofs.documents.cases.variables import Variables
from proofs.documents.context.densities import Density, Item, density_at
from proofs.documents.context.scope import Fact
from proofs.documents.context.terms import Name, rewritten, tokens_of, written
from proofs.documents.context.view import View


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


def unused_tables(whole: Tokens) -> Iterator[str]:
    taken = letters_in(whole)
    yield from (name for letter in "PQRSTUVWABCDFGHJKLMXYZ" if (name := rf"\check{{{letter}}}") not in taken)
    raise NotAbstract


def table_entry(table: str, indices: list[str] | str) -> str:
    return f"{table}_{{{', '.join(indices)}}}" if indices else table


def table_fact(table: str, indices: list[str] | str, predicate: str, binary: tuple[str, ...] = ()) -> Fact:
    ranges = [rf"{each} = 1, \dots, 2" if each in binary else rf"\forall {each}" for each in indices]
    latex = r", \quad ".join([f"{table_entry(table, indices)} {predicate}", *ranges])
    return Fact("bound", (Name(table, "", tuple(indices), False, table),), latex)


class _Tables:
    def __init__(self, whole: Tokens, view: View, conditions_matter: bool) -> None:
        self.whole, self.view, self.lexicon = whole, view, view.lexicon
        self.variables = Variables(whole, self.lexicon, conditions_matter)
        self.densities, self.letters = self.variables.densities, self.variables.letters
        self.moved = {call.name.base: call.name for call in self.lexicon.differentiated(whole)}
        self.is_faithful = True
        self.unused = unused_tables(whole)
        self.names: dict[object, str] = {}
        self.facts: list[Fact] = []

    def tabled(self, count: int) -> Tabled:
        sides = tuple(rewritten(side, self._rewrite) for side in split(self.whole, "="))
        if len(sides) != count or not self.facts:
            raise NotAbstract
        first = self.densities[0]
        varying = tuple(index for item in first.values if not (index := self.variables.index(item)).isdigit())
        kept = frozenset(name.base for name in self.lexicon.names_in(self.whole))
        return Tabled(sides, tuple(self.facts), kept, varying, len(self.letters) - 1, self.is_faithful)

    def _rewrite(self, run: Tokens, at: int) -> tuple[str, int] | None:
        token = run[at]
        if density := density_at(run, at, self.lexicon):
            return self._ratio(density), density.end
        if token.sign == "sum" and has(run[at + 1 : at + 2], ["_"]) and at + 2 < len(run):
            names = [self.lexicon.plain(split(each, "in")[0]) for each in split(run[at + 2].contents, ",")]
            indices = [self.variables.index_of(call.name) if call else None for call in names]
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
            elif taken and (index := self.variables.index_of(taken[0])):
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
        if (index := self.variables.index_of(name)) and all(
            len(self.variables.slice(item)) == len(name.indices)
            for each in self.densities
            for item in each.items
            if item.variable == name.stem.lower()
        ):
            self.is_faithful &= not name.bold and not any(has(each, ["int"]) for each in runs_in(self.whole))
            return self._real_table(self.variables.name(Item(name)), [*name.indices, index]) + power, end
        facts = self.view.about(name)
        if any(
            self.variables.index_of(each)
            for fact in facts
            if fact.kind == "definition" and fact.parameters is None
            for each in self.view.depends(fact.body).values()
        ):
            self.is_faithful = False
        if name.called and not any(fact.kind == "definition" for fact in facts):
            arguments = [self.lexicon.plain(each) for each in split(run[end].inside, ",", ";")]
            indices = [self.variables.index_of(call.name) for call in arguments if call]
            if all(arguments) and any(indices) and not self.moved:
                self.is_faithful &= not facts
                others = tuple(call.latex for call, index in zip(arguments, indices, strict=True) if call and not index)
                return self._real_table((name.base, others), [*name.indices, *filter(None, indices)]) + power, end + 1
        return (name.latex + power, end) if not name.called or name.indices else None

    def _real_table(self, key: object, indices: list[str]) -> str:
        if key not in self.names:
            self.names[key] = next(self.unused)
            self.facts.append(table_fact(self.names[key], "abcdefgh"[: len(indices)], r"\in \mathbb{R}"))
        return table_entry(self.names[key], indices)

    def _key(self, density: Density) -> tuple[str, tuple[str, ...]]:
        """θ and θ^old make different tables; θ and no θ do not."""
        variants = {
            item.name.latex
            for item in density.given
            if self.variables.name(item) in self.variables.parameters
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
        variables = list(
            dict.fromkeys(self.variables.name(item) for each in alike for item in self.variables.random_in(each))
        )
        slices = list(
            dict.fromkeys(
                index
                for each in ([density] if any(map(self.variables.slice, self.variables.random_in(density))) else alike)
                for item in self.variables.random_in(each)
                for index in self.variables.slice(item)
            )
        )
        if len(slices) > 1:
            raise NotAbstract
        if key not in self.names:
            self.names[key] = next(self.unused)
            self._declare(self.names[key], [*["slice"] * len(slices), *variables], alike)

        def marginal(items: list[Item]) -> str:
            fixed = {self.variables.name(item): self.variables.index(item) for item in items}
            dummies = {each: self.letters[each] + "''" for each in variables if each not in fixed}
            entry = table_entry(self.names[key], [*slices, *((fixed | dummies)[each] for each in variables)])
            return " ".join([*(rf"\sum_{{{dummy}}}" for dummy in dummies.values()), entry])

        given = [item for item in self.variables.random_in(density) if item in density.given]
        return rf"\left( \frac{{{marginal(self.variables.random_in(density))}}}{{{marginal(given)}}} \right)"

    def _declare(self, table: str, variables: list[str], densities: list[Density]) -> None:
        """A table that is differentiated depends on the parameter, and to second order in any way."""
        indices = [self.letters[each] for each in variables]
        binary = tuple(self.letters[each] for each in variables if each in self.variables.binary)
        mentioned = {item.name.base for each in densities for item in each.given} | {
            each.head.label[1:] for each in densities
        }
        moved = [base for base in self.moved if base in mentioned or not mentioned - {""}]
        if not moved:
            self.facts.append(table_fact(table, indices, "> 0", binary))
            return
        terms = []
        for factor in ["", *moved, *(f"{base}^2" for base in moved)]:
            self.facts.append(table_fact(part := next(self.unused), indices, r"\in \mathbb{R}", binary))
            terms.append(f"{table_entry(part, indices)} {factor}")
        self.is_faithful = False
        self.facts.append(table_fact(table, indices, rf":= \exp({' + '.join(terms)})"))
