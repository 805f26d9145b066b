"""Expectations, entropies and divergences of arbitrary distributions, written as sums over their densities."""

from derive.reader.tokens import BRACKETS, Cursor, Token, Tokens, has, is_just, split
from proofs.documents.context.densities import Density, Item, densities_in, density_at, items_in
from proofs.documents.context.terms import Lexicon, rewritten, tokens_of, written

_ENTROPIES = ("H", "h", r"\mathbb{H}", r"\mathcal{H}")
_BARE_DENSITIES = ("p", "q", "P", "Q", "r")


class NotAbstract(Exception):
    """The formula cannot be read as one about arbitrary distributions."""


def as_sums(latex: str, lexicon: Lexicon) -> str:
    return _Sums(tokens_of(latex), lexicon).of(tokens_of(latex))


class _Sums:
    def __init__(self, whole: Tokens, lexicon: Lexicon) -> None:
        self.lexicon = lexicon
        self.densities = list(densities_in(whole, lexicon))

    def of(self, tokens: Tokens) -> str:
        return rewritten(tokens, self._operator)

    def _operator(self, run: Tokens, at: int) -> tuple[str, int] | None:
        head, cursor = run[at], Cursor(run[at + 1 : at + 6])
        if head.kind not in ("letter", "word") or head.bold:
            return None
        below = cursor.script("_") if len(cursor.tokens) > 1 else ()
        after = at + 1 + cursor.place
        bracket = run[after] if has(run[after : after + 1], BRACKETS) else None
        if head.is_letter(r"\mathbb{E}") or (
            head.is_letter("E") and (below or head.upright or (bracket and bracket.sign != "()"))
        ):
            end = (
                after + 1
                if bracket
                else next((n for n in range(after + 1, len(run)) if run[n].sign in ("+", "-", "=")), len(run))
            )
            return self._mean(below, bracket.inside if bracket else run[after:end]), end
        if bracket is None:
            return None
        if head.word == "kl" or has(bracket.inside, ["against"]):
            return self._divergence(bracket), after + 1
        if head.is_letter(*_ENTROPIES) and (head.text != "h" or bracket.inside[0].text.isupper()) and not below:
            return self._entropy(bracket.inside), after + 1
        if head.is_letter("I", r"\mathbb{I}") and has(bracket.inside, [";", ","]):
            return self._information(bracket.inside), after + 1
        if head.word == "var":
            value, *given = split(bracket.inside, "given")
            condition = rf"\mid {written(given[0])}" if given else ""
            square, mean = (
                self._mean(below, tokens_of(f"({written(value)}){power} {condition}")) for power in ("^2", "")
            )
            return rf"\left({square} - {mean}^2\right)", after + 1
        if head.word == "cov" and len(pair := split(bracket.inside, ",")) == 2 and not has(bracket.inside, ["given"]):
            first, second = (f"({written(each)})" for each in pair)
            both, *means = (self._mean(below, tokens_of(each)) for each in (f"{first} {second}", first, second))
            return rf"\left({both} - {' '.join(means)}\right)", after + 1
        return None

    def _density(self, tokens: Tokens, like: str = "") -> tuple[str, tuple[Item, ...]]:
        """A bare `q` stands for the q(…) that the formula has elsewhere, or else for q of the variables `like`."""
        density: Density | None = density_at(tokens, 0, self.lexicon) if tokens else None
        if density and density.end == len(tokens):
            return written(tokens), density.values
        if not tokens or not tokens[0].is_letter(*_BARE_DENSITIES) or not self.lexicon.plain(tokens):
            raise NotAbstract
        letter = tokens[0].text.lower()
        known = [each for each in self.densities if each.family == letter]
        fitting = [each for each in known if not like or _listed(each.values) == like]
        if len({_listed(each.items) for each in fitting}) > 1:
            raise NotAbstract
        values = like or (_listed((known or self.densities)[0].values) if self.densities else "x")
        given = rf" \mid {_listed(fitting[0].given)}" if fitting and fitting[0].given else ""
        return self._density(tokens_of(f"{letter}{written(tokens[1:])}({values}{given})"))

    def _mean(self, below: Tokens, inside: Tokens) -> str:
        value, *given = split(inside, "given")
        *subject, source = split(below, "~")
        if source and source[0].is_letter(*_BARE_DENSITIES):
            density, values = self._density(source, written(subject[0]) if subject else "")
        elif source:
            density, values = self._density(tokens_of(f"p({written(source)})"))
        else:
            conditions = {item.variable for each in given for item in self._items(each)}
            known = {item.variable for each in self.densities for item in each.values}
            names = [name for name in self.lexicon.names_in(value) if not name.called]
            random = {
                name.stem.lower(): name.latex for name in names if name.stem.lower() in known or name.stem in "XYZ"
            }
            listed = ", ".join(latex for variable, latex in random.items() if variable not in conditions)
            if not listed:
                raise NotAbstract
            density, values = self._density(
                tokens_of(rf"p({listed} \mid {written(given[0])})" if given else f"p({listed})")
            )
            given = []
        if given and not has(source, ["given"]):
            raise NotAbstract
        return _summed(values, rf"{density} \left[ {self.of(value)} \right]")

    def _divergence(self, bracket: Token) -> str:
        sides = (
            split(bracket.inside, "against")
            if has(bracket.inside, ["against"])
            else split(bracket.inside, ",", "given")
        )
        if len(sides) != 2:
            raise NotAbstract
        first, values = self._density(sides[0])
        is_product = len(list(densities_in(sides[1], self.lexicon))) > 1
        second = written(sides[1]) if is_product else self._density(sides[1], _listed(values))[0]
        return _summed(values, rf"{first} \log \frac{{{first}}}{{{second}}}")

    def _entropy(self, inside: Tokens) -> str:
        parts = split(inside, ",")
        if parts[0] and parts[0][0].is_letter("p", "q"):
            first, values = self._density(parts[0])
            return _summed(values, rf"(-1) {first} \log {self._density(parts[-1], _listed(values))[0]}")
        subject, *conditions = split(inside, "given")
        given = self._items(conditions[0]) if conditions else []
        averaged = [*self._items(subject), *(item for item in given if not item.value)]
        fixed = [item for item in given if item.value]
        weight = f"p({_listed(averaged)}" + (rf" \mid {_listed(fixed)})" if fixed else ")")
        return _summed(averaged, rf"(-1) {weight} \log p({written(inside)})")

    def _information(self, inside: Tokens) -> str:
        subject, *given = split(inside, "given")
        sides = split(subject, ";" if has(subject, [";"]) else ",")
        if len(sides) != 2 or is_just(inside, "()"):
            raise NotAbstract
        first, second, condition = written(sides[0]), written(sides[1]), "".join(map(written, given))
        alone = self._entropy(tokens_of(rf"{first} \mid {condition}" if given else first))
        informed = self._entropy(tokens_of(rf"{first} \mid {second}" + f", {condition}" * bool(given)))
        return rf"\left({alone} - {informed}\right)"

    def _items(self, tokens: Tokens) -> list[Item]:
        if not (items := items_in(tokens, self.lexicon)):
            raise NotAbstract
        return items


def _listed(items: tuple[Item, ...] | list[Item]) -> str:
    return ", ".join(item.name.latex + (f" = {written(item.value)}" if item.value else "") for item in items)


def _summed(items: tuple[Item, ...] | list[Item], body: str) -> str:
    sums = " ".join(rf"\sum_{{{written(item.value) or item.name.latex}}}" for item in items)
    return rf"\left( {sums} {body} \right)"
