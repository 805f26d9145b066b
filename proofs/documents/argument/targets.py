"""Left sides that an equation can define: a name, a function at its arguments, or a density."""

from typing import NamedTuple

from derive.reader.survey import survey
from derive.reader.tokens import BRACKETS, Tokens, has, split, unwrapped
from proofs.documents.context.densities import Density, density_at
from proofs.documents.context.ranges import for_all
from proofs.documents.context.scope import Fact, is_same
from proofs.documents.context.terms import (
    Call,
    Lexicon,
    Name,
    has_chance,
    is_number,
    is_transpose,
    tokens_of,
    without_constant,
    written,
)
from proofs.documents.context.view import View

_INVERSES = {"": "{}", "log": r"\exp\left( {} \right)", "-log": r"\exp\left( -\left( {} \right) \right)"}
_INVERSES |= {"inverse": r"\left( {} \right)^{{-1}}", "transpose": r"\left( {} \right)^\top"}


class Target(NamedTuple):
    """A left side that could be defined: `wrapper` of a name, or of a function at its arguments."""

    call: Call
    wrapper: str
    lexicon: Lexicon

    @property
    def arguments(self) -> list[Tokens]:
        return split(self.call.arguments, ",", ";", "given") if self.call.arguments is not None else []

    @property
    def parameter_names(self) -> list[Name]:
        return list(self.lexicon.names_in(self.call.arguments or ()))

    def is_instance(self, view: View, old: Fact | None) -> bool:
        """Whether it is a function at a value, such as σ(−a), or the derivative of one."""
        name = self.call.name
        if self.call.arguments is None:
            return name.is_derived and old is not None
        calls = [self.lexicon.plain(each) for each in self.arguments]
        is_list = has(self.call.arguments, ["...", r"\{\}"])
        is_value = any(fact.kind == "definition" for call in calls if call for fact in view.about(call.name))
        is_other = (
            old is not None
            and old.problem == view.problem
            and not old.bundled
            and len(calls) == len(old.parameters or ())
            and tuple(map(written, self.arguments)) != old.parameters
        )
        return name.is_derived or is_other or (not is_list and (None in calls or (is_value and old is not None)))

    def is_known(self, view: View, old: Fact | None) -> bool:
        name = self.call.name
        return (
            old is not None
            or name.base not in view.depends(name.latex.rstrip("'") + "(0)")
            or name.is_derived
            or any(fact.is_hypothesis for fact in view.about(name))
            or (name.stem[0] != "\\" and has(self.call.arguments or (), ["+", "-"]))
        )

    def is_recursive(self, right: str) -> bool:
        name = self.call.name
        return any(
            is_same(each, name) and each.bold == name.bold and each.latex.count("'") == name.latex.count("'")
            for each in self.lexicon.names(right)
        )

    def definition(self, right: str, explains: bool = False) -> Fact:
        name, body = self.call.name, _INVERSES[self.wrapper].format(without_constant(right))
        parameters = tuple(map(written, self.arguments)) if self.call.arguments is not None else None
        calls = [self.lexicon.plain(each) for each in self.arguments]
        bundled = any(call is None or call.name.indices for call in calls)
        head = self.call.latex + (f"({', '.join(parameters)})" if parameters and not bundled else "")
        is_size = set(name.indices) & survey([tokens_of(body)]).sizes
        latex = f"{head} := {body}" if is_size else for_all(f"{head} := {body}", [name], {})
        return Fact("definition", (name,), latex, body, parameters, bundled=bundled, explains=explains)


def _unwrap(tokens: Tokens) -> tuple[Tokens, str]:
    tokens = unwrapped(tokens)
    negated = has(tokens[:1], ["-"])
    if len(tokens) > 1 + negated and tokens[negated].word in ("log", "ln"):
        return unwrapped(tokens[1 + negated :], *BRACKETS), "-log" if negated else "log"
    if len(tokens) == 3 and tokens[0].sign == "frac" and is_number(tokens[1].contents, "1"):
        return tokens[2].contents, "inverse"
    if (
        len(tokens) > 2
        and tokens[-2].sign == "^"
        and (written(tokens[-1].contents) == "- 1" or is_transpose(tokens[-1].contents))
    ):
        return tokens[:-2], "inverse" if len(tokens[-1].contents) == 2 else "transpose"
    return tokens, ""


def target_of(tokens: Tokens, lexicon: Lexicon) -> Target | None:
    inner, wrapper = _unwrap(tokens)
    call = lexicon.call(inner)
    if call is None or has_chance(inner) or has(call.arguments or (), ["=", "<", ">", "<=", ">=", "against"]):
        return None
    is_constant = (
        call.name.stem in ("I", r"\mathbf{0}", r"\mathbf{1}") and not call.name.indices and call.arguments is None
    )
    is_density = call.name.stem == r"\mathcal{N}" or (
        call.name.stem == "N" and has(call.arguments or (), ["given", ";"])
    )
    is_root = call.squared and call.name.letter not in (r"\sigma", "s", r"\tau", "R", "S")
    return None if is_constant or is_density or is_root else Target(call, wrapper, lexicon)


def density_of(tokens: Tokens, lexicon: Lexicon) -> tuple[Density, str, str] | None:
    """If the tokens are one density or its logarithm: that, its LaTeX, and how to get it from their value."""
    inner, wrapper = _unwrap(tokens)
    density = density_at(inner, 0, lexicon) if inner else None
    is_whole = density and density.end == len(inner) and wrapper in ("", "log", "-log")
    return (density, written(inner), _INVERSES[wrapper]) if density and is_whole else None
