"""The random variables of a formula about arbitrary distributions, and the index that stands for each one's value."""

from collections.abc import Iterator

from derive.reader.survey import survey
from derive.reader.tokens import Tokens, has, letters_in, runs_in, split
from proofs.documents.cases.information import NotAbstract
from proofs.documents.context.densities import Density, Item, densities_in
from proofs.documents.context.terms import Lexicon, Name, written

_MOST_VARIABLES = 4


class Variables:
    def __init__(self, whole: Tokens, lexicon: Lexicon, conditions_matter: bool) -> None:
        self.whole, self.lexicon = whole, lexicon
        self.densities = list(densities_in(whole, lexicon))
        self.items = [item for each in self.densities for item in each.items]
        self.summed = {name.latex.lower() for name in self._bound_names()}
        self.exact_case = any(
            len({item.name.stem.lower() + item.name.label for item in each.items})
            < len({item.name.latex for item in each.items})
            for each in self.densities
        )
        numbers = {written(item.value) for item in self.items if item.value and item.value[0].kind == "number"}
        self.one_hot = numbers <= {"1"}
        self.parameters = {self.name(item) for item in self.items if self._is_parameter(item, conditions_matter)}
        names = list(dict.fromkeys(name for name in map(self.name, self.items) if name not in self.parameters))
        if not 0 < len(names) <= _MOST_VARIABLES or self._mixes_members(names):
            raise NotAbstract
        taken = letters_in(whole) | lexicon.indices
        free = [letter for letter in "abcfghlmrsuvwoyzx" if letter not in taken]
        if len(free) <= len(names):
            raise NotAbstract
        self.letters = dict(zip([*names, "slice"], free, strict=False))
        self.binary = {self.name(item) for item in self.items if self._value(item).isdigit()}

    def _is_parameter(self, item: Item, conditions_matter: bool) -> bool:
        name = self.name(item)
        if item.name.latex.lower() in self.summed or any(
            name in map(self.name, each.values) for each in self.densities
        ):
            return False
        is_always_given = all(name in map(self.name, each.given) for each in self.densities)
        return not conditions_matter or item.name.stem.startswith("\\") or is_always_given

    def _mixes_members(self, names: list[str]) -> bool:
        """Whether a family stands both as a whole and member by member."""
        random = [self.random_in(each) for each in self.densities]
        counts = {len({index for item in items for index in self.slice(item)}) for items in random}
        arities = {(self.name(item), len(self.slice(item))) for item in self.items}
        if len(arities) > len({name for name, _ in arities}) or (len(counts) > 1 and not self._has_shared_labels()):
            return True
        lists = {item.is_list for item in self.items if self.name(item) in names and item.name.label}
        return len(lists) > 1 and any(item.is_list for items in random for item in items)

    def _bound_names(self) -> Iterator[Name]:
        for run in runs_in(self.whole):
            for at, token in enumerate(run[:-1]):
                if token.sign == "sum" and run[at + 1].sign == "_" and at + 2 < len(run):
                    yield from self.lexicon.names_in(split(run[at + 2].contents, "in", "=")[0])
                elif token.is_letter("d") and has(run, ["int"]) and (taken := self.lexicon.take(run, at + 1)):
                    yield taken[0]

    def _has_shared_labels(self) -> bool:
        """Whether the formula is about one member only, so that what has no index can be taken to belong to it."""
        indices = {index for each in self.densities for item in self.random_in(each) for index in self.slice(item)}
        return len(indices) == 1 and indices.isdisjoint(survey([self.whole]).indices)

    def _is_labelled(self, item: Item) -> bool:
        r"""Whether the subscript is the value, as in \mathcal{C}_k or the one-hot t_k = 1."""
        name = item.name
        if name.stem.startswith(r"\mathcal") or name.stem in ("C", r"\omega"):
            return not item.value and (len(name.indices) == 1 or name.label[1:].isdigit())
        return self.one_hot and written(item.value) == "1" and name.indices[-1:] in (("k",), ("c",))

    def name(self, item: Item) -> str:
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

    def slice(self, item: Item) -> tuple[str, ...]:
        return item.name.indices[:-1] if self._is_labelled(item) else item.name.indices

    def random_in(self, density: Density) -> list[Item]:
        return [item for item in density.items if self.name(item) not in self.parameters]

    def index(self, item: Item) -> str:
        value = self._value(item)
        if value.isdigit() and value not in ("1", "2"):
            raise NotAbstract
        if value.isdigit() or (value in self.lexicon.indices and value.lower() != item.variable):
            return value
        if value and not value.lower().startswith(item.variable):
            raise NotAbstract
        is_other_value = "'" in value or ("'" in item.name.latex and item.name.latex.lower() in self.summed)
        return self.letters[self.name(item)] + "'" * is_other_value

    def index_of(self, name: Name) -> str | None:
        return self.index(Item(name)) if self.name(Item(name)) in self.letters else None
