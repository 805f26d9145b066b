"""The names in a formula, found from its tokens alone: before anything is known about their shapes."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from derive.errors import ReadError
from derive.reader import vocabulary
from derive.reader.formulas.names import subscript_items, take_name
from derive.reader.spelling import spell_token
from derive.reader.tokeniser import tokenise
from derive.reader.tokens import BRACKETS, Cursor, Token, Tokens, has, is_just, runs_in, split, unwrapped

FAMILY = "#"
"""Ends the label of N_k where N is a size: the two have nothing to do with each other."""
_SPELLINGS = {sign: spelling for spelling, sign in reversed(vocabulary.SIGNS.items())}
_SPELLINGS |= {
    "given": r"\mid",
    "against": r"\,\|\,",
    "at": r"\Big|",
    "if": r"\text{if}",
    "otherwise": r"\text{otherwise}",
}
_DELIMITERS = {
    "()": ("(", ")"), "[]": ("[", "]"), "(]": ("(", "]"), "[)": ("[", ")"), "{}": ("{", "}"), r"\{\}": (r"\{", r"\}"),
    "⟨⟩": (r"\langle ", r"\rangle"), "⌊⌋": (r"\lfloor ", r"\rfloor"), "⌈⌉": (r"\lceil ", r"\rceil"),
    "||": (r"\lvert ", r"\rvert"), "‖‖": (r"\lVert ", r"\rVert"), ".|": (r"\left.", r"\right|"),
    r"\{.": (r"\left\{", r"\right."),
}  # fmt: skip
_OPERATOR_WORDS = {word.lower() for word in vocabulary.BARE_WORDS} | {"const", "constant", "arg", "mvn", "binom", "eig"}
REDEFINABLE = frozenset(["erf", "erfc", "softmax", "sigmoid", "logit", "relu", "sign", "sgn"])
"""Built-in functions that authors define for themselves, not always in the usual way."""
_CHANCE_WORDS = frozenset(["var", "cov", "pr", "prob", "kl", "sd", "corr"])
_CHANCE_LETTERS = (r"\mathbb{E}", r"\mathbb{P}", r"\mathbb{V}", r"\mathbb{H}")
_BRANCHES = re.compile(r"(?i)(?:max|min)\s*(?:\\left)?\\?[({]|sign|sgn|relu|cases|_\{?\+|(?<![\\|])\|[^|]+\|(?![|^])")
_CONSTANT = re.compile(
    r"\s*[-+]\s*(?:(?:\\[a-z]+\s*\{|\{\\rm)\s*)?(?:[cC]onst(?:ants?)?|cst)\.?\s*\}?\.?\s*$|\s*\+\s*C\s*$"
)
Rewriter = Callable[[Tokens, int], tuple[str, int] | None]
"""What to write for the tokens that start at a place, and where they end."""


class Name(NamedTuple):
    stem: str
    """The letter, with its accent."""
    label: str
    """The scripts that are no indices."""
    indices: tuple[str, ...]
    bold: bool
    latex: str
    called: bool = False
    """A bracket follows it."""

    @property
    def base(self) -> str:
        return self.stem + self.label

    @property
    def letter(self) -> str:
        """Without accent."""
        return re.sub(r"^\\(?:hat|tilde|bar|check)\{(.*)\}$", r"\1", self.stem)

    @property
    def is_derived(self) -> bool:
        """Whether its prime is a derivative or a transpose."""
        return "'" in self.latex and "'" not in self.label

    @property
    def is_capital(self) -> bool:
        return self.letter.lstrip("\\")[0].isupper()


class Call(NamedTuple):
    """A name, or its square, with or without arguments."""

    name: Name
    squared: bool = False
    arguments: Tokens | None = None

    @property
    def latex(self) -> str:
        return self.name.latex + "^2" * self.squared


@lru_cache(maxsize=8192)
def tokens_of(latex: str) -> Tokens:
    """Empty where the formula is broken."""
    try:
        return tokenise(latex)
    except ReadError:
        return ()


def written(tokens: Iterable[Token]) -> str:
    """LaTeX for the tokens, the same however they were typed."""
    text = ""
    for token in tokens:
        piece = _written(token)
        is_tight = not text or text[-1] in "_^" or piece[0] in "_^',({"
        text += piece if is_tight else " " + piece
    return text


def _written(token: Token) -> str:
    if token.kind == "group":
        opener, closer = _DELIMITERS.get(token.text) or (rf"\begin{{{token.text}}}", rf" \end{{{token.text}}}")
        return opener + written(token.inside) + closer
    if token.kind == "sign":
        return _SPELLINGS.get(token.text, token.text)
    if token.kind == "word" and token.text in ("log", "ln", "exp", "det", "max", "min", "lim"):
        return "\\" + token.text
    return rf"\mathrm{{{token.text}}}" if token.kind == "letter" and token.upright else spell_token(token)


def every_token(tokens: Tokens) -> Iterator[Token]:
    return (token for run in runs_in(tokens) for token in run)


def is_number(tokens: Tokens, *values: str) -> bool:
    tokens = unwrapped(tokens[1:] if has(tokens[:1], ["-", "+"]) else tokens)
    text = tokens[0].text.removeprefix(r"\mathbf{").removesuffix("}") if len(tokens) == 1 else ""
    return text in values if values else text[:1].isdigit()


def is_transpose(exponent: Tokens) -> bool:
    return written(exponent) in ("T", r"\mathrm{T}", r"\top")


def has_branches(latex: str) -> bool:
    return bool(_BRANCHES.search(latex))


def has_constant(side: str) -> bool:
    return bool(_CONSTANT.search(side[-40:]))


def without_constant(side: str) -> str:
    return side[:-40] + _CONSTANT.sub("", side[-40:])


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


def rewritten_latex(latex: str, rewriter: Rewriter) -> str:
    """As it was typed, if there is nothing to rewrite."""
    tokens = tokens_of(latex)
    result = rewritten(tokens, rewriter)
    return latex if result == written(tokens) else result


def _verbatim(latex: str) -> Token:
    return Token("number", latex, "", 0, 0)


def has_derivative(tokens: Tokens) -> bool:
    return any(derivative_variables(tokens)) or any(token.sign == "nabla" for token in every_token(tokens))


def derivative_variables(tokens: Tokens) -> Iterator[Tokens]:
    for run in runs_in(tokens):
        for at, token in enumerate(run[:-2]):
            below = run[at + 2].contents
            if token.sign in ("nabla", "partial") and run[at + 1].sign == "_":
                yield from filter(None, split(below, ","))
            elif token.sign == "frac" and _is_derivative(run[at + 1 : at + 3]):
                yield next(filter(None, split(below[1:], "partial")), below)


def integration_variables(tokens: Tokens) -> set[str]:
    runs = (run for run in runs_in(tokens) if has(run, ["int"]))
    return {after.text for run in runs for each, after in pairwise(run) if _is_d(each) and after.kind == "letter"}


def primed_variable(tokens: Tokens) -> Tokens:
    """The θ of ℓ'(θ)."""
    return tokens[2].inside if len(tokens) == 3 and tokens[1].sign == "'" and tokens[2].sign == "()" else ()


def _is_derivative(fraction: Tokens) -> bool:
    """As against d_j / (d_j + 1) and d / (d + 1)."""
    above, below = (each.contents for each in fraction) if len(fraction) == 2 else ((), ())
    return (
        bool(below[1:]) and _is_d(above[0]) and _is_d(below[0]) and not has(below, ["+", "-"]) and below[1].sign != "_"
    )


def _is_d(token: Token) -> bool:
    return token.sign == "partial" or token.is_letter("d")


def has_chance(tokens: Tokens) -> bool:
    """Whether there is an expectation, a variance or the probability of an event."""
    for run in runs_in(tokens):
        for token, following in pairwise(run):
            is_plain = token.is_letter("E") and (following.sign in ("[]", r"\{\}", "_") or token.upright)
            if (
                token.word in _CHANCE_WORDS
                or token.is_letter(*_CHANCE_LETTERS)
                or is_plain
                or _is_information(token, following)
            ):
                return True
    return False


def _is_information(head: Token, bracket: Token) -> bool:
    """As H(X | Y) and I(X; Y) are."""
    inside = bracket.inside if head.is_letter("H", "I") and not head.bold and bracket.sign in BRACKETS else ()
    is_function = head.text == "H" and len(inside) == 1 and inside[0].text == "p"  # of a probability, or of a vector
    return (
        bool(inside)
        and not is_function
        and all(each.is_letter(*"XYZWpq") or each.sign in (",", ";", "given") for each in inside)
    )


def has_operator(tokens: Tokens) -> bool:
    """Whether the formula asks for something to be worked out, as a derivative or an integral does."""
    found = (token.sign == "int" or token.word in ("lim", "argmax", "argmin") for token in every_token(tokens))
    return has_derivative(tokens) or has_chance(tokens) or any(found)


@dataclass(frozen=True)
class Lexicon:
    """Knows which letters a document uses as indices: those tell `x_i`, one of a family, from a name like `σ_x`."""

    indices: frozenset[str] = frozenset()
    sizes: frozenset[str] = frozenset()
    chosen: frozenset[str] = frozenset()
    """The indices that the words single out, such as a true class."""
    primed: frozenset[str] = frozenset()
    """The letters whose prime makes another name, as in α' = α + 1."""

    def names(self, latex: str) -> tuple[Name, ...]:
        return _names(self, latex)

    def bases(self, *formulas: str) -> set[str]:
        return {name.base for formula in formulas for name in self.names(formula)}

    def is_index(self, name: Name) -> bool:
        return name.stem in self.indices and not (name.indices or name.label or name.bold or name.called)

    def names_in(self, tokens: Tokens) -> Iterator[Name]:
        """Without variables of integration, the d of a derivative and the T of a transpose."""
        bound, at = set[str](), 0
        while at < len(tokens):
            token = tokens[at]
            if token.sign == "int" and not bound:
                bound = {"d"} | {after.text for each, after in pairwise(tokens[at:]) if _is_d(each)}
            if taken := self.take(tokens, at):
                name, scripts, at = taken
                if name.stem not in bound or name.indices:
                    yield name
                yield from (
                    each for each in self._names_in_exponent(scripts[0]) if each.stem not in bound or each.indices
                )
                yield from (each for each in self.names_in(scripts[1]) if each.indices)
                continue
            at += 1
            if (
                token.sign == "_"
                and at > 1
                and tokens[at - 2].sign == "‖‖"
                and written(tokens[at : at + 1]).strip("{}") == "F"
            ):
                at += 1  # Frobenius
            elif token.sign == "^" and at < len(tokens):
                above = self._names_in_exponent(tokens[at].contents)
                yield from (each for each in above if each.stem not in bound or each.indices)
                at += 1
            elif token.sign == "frac" and _is_derivative(tokens[at : at + 2]):
                yield from (name for each in tokens[at : at + 2] for name in self.names_in(each.contents[1:]))
                at += 2
            else:
                yield from (each for each in self.names_in(token.inside) if each.stem not in bound or each.indices)

    def take(self, tokens: Tokens, at: int) -> tuple[Name, tuple[Tokens, Tokens], int] | None:
        """The name that starts here, the exponent and the subscript that it took, and where it ends."""
        token = tokens[at]
        if token.kind != "letter" and (token.kind != "word" or token.word in _OPERATOR_WORDS - REDEFINABLE):
            return None
        if at + 1 < len(tokens) and _is_information(token, tokens[at + 1]):
            return None
        cursor = Cursor(tokens)
        cursor.place = at
        try:
            found, exponent = take_name(cursor)
        except ReadError:
            return None
        above = split(found.bracketed[0].inside, ",") if found.bracketed else []
        items = [*subscript_items(found.below), *above]
        indices = tuple(written(item) for item in items if self._is_index(item))
        labels = [
            "".join(each.text for each in item)
            for item in items
            if not (self._is_index(item) or is_just(item, ":", "cdot"))
        ]
        label = ("_" + "".join(labels) if labels else "") + "".join("^" + each.text for each in found.label)
        label += FAMILY * bool(indices and token.text in self.sizes)
        label += "'" * found.primes * (token.text in self.primed)
        latex = spell_token(token) + (f"_{{{written(found.below)}}}" if found.below else "")
        latex += f"^{{{written(found.label + found.bracketed)}}}" if found.label or found.bracketed else ""
        name = Name(token.text, label, indices, token.bold, latex + "'" * found.primes, cursor.peek().sign in BRACKETS)
        return name, (exponent, found.below), cursor.place

    def call(self, tokens: Tokens) -> Call | None:
        """If the tokens are one name, perhaps squared, perhaps with arguments."""
        tokens = unwrapped(tokens)
        if len(tokens) > 1 and tokens[0].sign == "{}":
            tokens = (*tokens[0].inside, *tokens[1:])
        if not tokens or not (taken := self.take(tokens, 0)):
            return None
        name, (exponent, _), at = taken
        if not exponent and has(tokens[at : at + 1], ["^"]) and at + 1 < len(tokens):
            exponent, at = tokens[at + 1].contents, at + 2
        if [token.text for token in exponent] not in ([], ["2"]):
            return None
        if at == len(tokens):
            return Call(name, bool(exponent))
        return Call(name, bool(exponent), tokens[at].inside) if is_just(tokens[at:], *BRACKETS) else None

    def plain(self, tokens: Tokens) -> Call | None:
        """If the tokens are one name without arguments."""
        call = self.call(tokens)
        return call if call and call.arguments is None else None

    def differentiated(self, tokens: Tokens) -> list[Call]:
        """The variables of the derivatives."""
        return [call for call in map(self.plain, derivative_variables(tokens)) if call]

    def _names_in_exponent(self, exponent: Tokens) -> Iterator[Name]:
        return iter(()) if is_transpose(exponent[has(exponent[:1], ["-"]) :]) else self.names_in(exponent)

    def _is_index(self, item: Tokens) -> bool:
        return any(token.kind == "letter" and token.text in self.indices for token in every_token(item))


@lru_cache(maxsize=8192)
def _names(lexicon: Lexicon, latex: str) -> tuple[Name, ...]:
    """Shared between documents, since those of a class have most formulas in common."""
    return tuple(dict.fromkeys(lexicon.names_in(tokens_of(latex))))
