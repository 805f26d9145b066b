"""The forms of a statement that declares, defines or constrains, and the facts that each gives."""

from __future__ import annotations

import re
from collections.abc import Container, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from derive.reader.survey import survey
from derive.reader.tokens import BRACKETS, Tokens, has, is_just, split, unwrapped
from proofs.documents.argument.drafts import Draft
from proofs.documents.context import wording
from proofs.documents.context.densities import Density, densities_in, density_at, rewritten
from proofs.documents.context.draws import draw, is_distribution, law_of_density
from proofs.documents.context.properties import listed_names
from proofs.documents.context.ranges import for_all
from proofs.documents.context.scope import Fact, Scope, View, is_same
from proofs.documents.context.terms import Call, Lexicon, Name, has_chance, has_operator, is_number, tokens_of, written
from proofs.documents.source.chains import Chain

_CONSTANT = re.compile(
    r"\s*[-+]\s*(?:(?:\\[a-z]+\s*\{|\{\\rm)\s*)?(?:[cC]onst(?:ants?)?|cst)\.?\s*\}?\.?\s*$|\s*\+\s*C\s*$"
)
_INVERSES = {"": "{}", "log": r"\exp\left( {} \right)", "-log": r"\exp\left( -\left( {} \right) \right)"}
_INVERSES |= {"inverse": r"\left( {} \right)^{{-1}}", "transpose": r"\left( {} \right)^\top"}
NOISE = (r"\epsilon", r"\varepsilon")
_ORDERS = frozenset(["<", "<=", ">", ">=", "!=", "succ", "succeq", "prec", "preceq"])
_MARKS = re.compile(r"[_^](?:new|star|\*|MLE|ML|MAP|OLS|LS|opt|ridge|t\+1|k\+1)", re.IGNORECASE)


def has_constant(side: str) -> bool:
    return bool(_CONSTANT.search(side[-40:]))


def without_constant(side: str) -> str:
    return side[:-40] + _CONSTANT.sub("", side[-40:])


class Target(NamedTuple):
    """A left side that could be defined: `wrapper` of a name, or of a function at its arguments."""

    call: Call
    wrapper: str = ""

    @property
    def arguments(self) -> list[Tokens]:
        return split(self.call.arguments, ",", ";", "given") if self.call.arguments is not None else []

    def parameter_names(self, lexicon: Lexicon) -> list[Name]:
        return list(lexicon.names_in(self.call.arguments or ()))

    def is_instance(self, view: View, old: Fact | None) -> bool:
        """Whether it is a function at a value, such as σ(−a), or the derivative of one."""
        name = self.call.name
        if self.call.arguments is None:
            return "'" in name.latex and old is not None
        calls = [view.lexicon.plain(each) for each in self.arguments]
        is_list = has(self.call.arguments, ["...", r"\{\}"])
        is_value = any(fact.kind == "definition" for call in calls if call for fact in view.about(call.name))
        is_other = (
            old is not None
            and old.problem == view.problem
            and not old.bundled
            and len(calls) == len(old.parameters or ())
            and tuple(map(written, self.arguments)) != old.parameters
        )
        return "'" in name.latex or is_other or (not is_list and (None in calls or (is_value and old is not None)))

    def is_known(self, view: View, old: Fact | None) -> bool:
        name = self.call.name
        return (
            old is not None
            or name.base not in view.depends(name.latex.rstrip("'") + "(0)")
            or "'" in name.latex
            or any(fact.kind == "shape" for fact in view.about(name))
            or (name.stem[0] != "\\" and has(self.call.arguments or (), ["+", "-"]))
        )

    def definition(self, right: str, ranges: Mapping[str, str], lexicon: Lexicon, explains: bool = False) -> Fact:
        name, body = self.call.name, _INVERSES[self.wrapper].format(without_constant(right))
        parameters = tuple(map(written, self.arguments)) if self.call.arguments is not None else None
        calls = [lexicon.plain(each) for each in self.arguments]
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
    if len(tokens) > 2 and tokens[-2].sign == "^" and written(tokens[-1].contents) in ("- 1", "T", r"\top"):
        return tokens[:-2], "inverse" if len(tokens[-1].contents) == 2 else "transpose"
    return tokens, ""


def target_of(tokens: Tokens, lexicon: Lexicon) -> Target | None:
    inner, wrapper = _unwrap(tokens)
    call = lexicon.call(inner)
    if call is None or has_chance(inner) or has(call.arguments or (), ["=", "<", ">", "<=", ">=", "against"]):
        return None
    if (
        call.name.stem in ("I", r"\mathbf{0}", r"\mathbf{1}", r"\mathcal{N}")
        and not call.name.indices
        and call.arguments is None
    ):
        return None
    is_density = call.name.stem == r"\mathcal{N}" or (
        call.name.stem == "N" and has(call.arguments or (), ["given", ";"])
    )
    is_root = call.squared and call.name.letter not in (r"\sigma", "s", r"\tau", "R", "S")
    return None if is_density or is_root else Target(call, wrapper)


def density_of(tokens: Tokens, lexicon: Lexicon) -> tuple[Density, str, str] | None:
    """If the tokens are one density or its logarithm: that, its LaTeX, and how to get it from their value."""
    inner, wrapper = _unwrap(tokens)
    density = density_at(inner, 0, lexicon) if inner else None
    is_whole = density and density.end == len(inner) and wrapper in ("", "log", "-log")
    return (density, written(inner), _INVERSES[wrapper]) if density and is_whole else None


def is_probability_rule(density: Density, right: str, view: View) -> bool:
    """Whether the right side is made of the same letter's densities of the same variables, as in Bayes' rule."""
    others = list(densities_in(tokens_of(right), view.lexicon))
    ours = {item.variable: (len(item.name.indices), item.is_list) for item in density.items}
    theirs = [item for each in others for item in each.items]
    is_split = any(
        item.variable in ours and ours[item.variable] != (len(item.name.indices), item.is_list) and not item.value
        for item in theirs
    )
    is_same_letter = any(each.family == density.family for each in others)
    is_product = has(tokens_of(right), ["prod", "..."])
    has_all = {item.variable for item in density.values} <= {item.variable for item in theirs}
    return is_same_letter and has_all and not is_split and not is_product


def restates_model(density: Density, right: str, view: View) -> bool:
    """A density whose variable was drawn in an earlier problem only, or by this very kind of statement."""
    draws = [fact for item in density.values for fact in view.about(item.name) if fact.kind == "draw"]
    return any(fact.problem != view.problem for fact in draws) and is_distribution(right) and not density.given


def add_draw(density: Density, right: str, scope: Scope, ranges: Mapping[str, str]) -> None:
    """p(x | θ) = N(x | μ, Σ) says how x is drawn, and q(z) = N(z | m, s²) what E_q means."""
    item = density.values[0]
    if (
        density.family == "q"
        and len(density.values) == 1
        and not (item.value or item.name.indices)
        and (own := law_of_density(item.name.latex, right))
    ):
        name, _, parameters = own.partition("(")
        body = rf"{name}({item.name.latex} \mid {parameters}"
        head = f"{density.head.latex}({item.name.latex})"
        scope.add(Fact("definition", (density.head,), f"{head} := {body}", body, (item.name.latex,)))
    law = law_of_density(item.name.latex, right) if len(density.values) == 1 and density.family == "p" else None
    is_drawn = any(fact.kind == "draw" and fact.problem == scope.problem for fact in scope.about(item.name.base))
    if (
        law
        and not item.value
        and not is_drawn
        and not any(each.value or each.name.stem.startswith(r"\mathcal") for each in density.given)
    ):
        scope.add(draw(item.name, law, ranges))


def is_range(chain: Chain) -> bool:
    if len(chain.signs) != 1 or chain.signs[0].kind not in ("=", "in"):
        return False
    letters = re.fullmatch(
        r"(?:\\forall|\\[,;: ]|\\hspace\{\w*\}|[\s,]|(?<![A-Za-z\\])[i-nct])+", chain.sides[0].string
    )
    return bool(letters and re.match(r"(?:\\\{|\[)?\s*[01]\s*[,:].*(?:dots|\.\.\.|:)|\[\w\]", chain.sides[1].string))


def is_side_condition(chain: Chain) -> bool:
    """`where …`, `for x > 0`, or a bare bound after a gap: it holds for the formula before it."""
    if re.match(r"\W*(?:where|with|for|if|when|since|because|as|s\.?t|using)\b", chain.lead, re.IGNORECASE):
        return True
    is_bound = chain.signs and all(sign.kind in _ORDERS | {"in"} for sign in chain.signs)
    return bool(is_bound and not chain.starts_row and not chain.lead and sum(map(len, chain.sides)) < 40)


def declarations(chain: Chain, scope: Scope, ranges: Mapping[str, str]) -> list[Fact]:
    """What `x ∈ ℝ^d`, `0 < p < 1` or `z ~ N(0, 1)` states; nothing for any other chain."""
    kinds, lexicon = [sign.kind for sign in chain.signs], scope.lexicon
    sides = [tokens_of(side.string) for side in chain.sides]
    if "~" in kinds and all(kind == "=" for kind in kinds[:-1]) and kinds[-1] == "~":
        subject, *given = split(tokens_of(" = ".join(side.string for side in chain.sides[:-1])), "given")
        calls, own = listed_names(subject, lexicon)
        condition = written(unwrapped(given[0], "()")) if given else ""
        if given or len(kinds) == 1:
            return [
                draw(call, chain.sides[-1].string, {**ranges, **own}, condition)
                for call in calls
                if call.arguments is None
            ]
    if kinds == ["in"] or set(kinds) <= _ORDERS:
        listed = [listed_names(side, lexicon) if not is_number(side) else ([], {}) for side in sides]
        is_simple = all(
            calls or (len(side) < 5 and not has_operator(side)) for (calls, _), side in zip(listed, sides, strict=True)
        )
        at = next((at for at, (calls, _) in enumerate(listed) if calls and calls[0].name.stem != r"\mathbf{0}"), None)
        if (
            kinds == ["in"]
            and at == 0
            and not re.search(r"\\mathbb|\\[RNZ]\b|\\Delta|[(\[{].*,|\[\w\]", chain.sides[1].string)
        ):
            return [
                Fact("doubt", (call.name,), f"is in {chain.sides[1].string}")
                for call in listed[0][0]
                if not lexicon.is_index(call.name)
            ]
        if (
            at is None
            or (not is_simple and kinds != ["in"])
            or (kinds == ["in"] and at)
            or any(call.arguments is not None for call in listed[at][0])
        ):
            return []
        return [
            _declaration(call, at, chain, {**ranges, **listed[at][1]}, lexicon)
            for call in listed[at][0]
            if not lexicon.is_index(call.name) or call.name.stem in "nt"
        ]
    return []


def _declaration(call: Call, at: int, chain: Chain, ranges: Mapping[str, str], lexicon: Lexicon) -> Fact:
    parts = [call.latex if number == at else side.string for number, side in enumerate(chain.sides)]
    if call.squared and parts[1:] == ["0"] and chain.signs[0].kind == ">":
        parts[0] = call.name.latex
    statement = parts[0] + "".join(
        f" {sign.spelling} {part}" for sign, part in zip(chain.signs, parts[1:], strict=True)
    )
    is_shape = chain.signs[0].kind == "in" and bool(re.search(r"\\mathbb|\\[RNZ]\b|\\Delta|\}\s*\^", parts[1]))
    return Fact("shape" if is_shape else "bound", (call.name,), for_all(statement, [call.name], ranges))


def is_derived_law(draft: Draft, fact: Fact) -> bool:
    """Whether `… ~ …` is about something whose distribution follows from what is known."""
    view = draft.view
    facts = [each for each in view.about(fact.subject) if each.problem == view.problem]
    if any(each.kind == "definition" for each in facts):
        return any(each.kind == "draw" for each in view.select(fact.subject.latex))
    _, *given = split(tokens_of(draft.left.string), "given")
    later = [each for tokens in given for each in view.select(written(tokens)) if each.kind == "draw"]
    is_cause = any(
        name.base == fact.subject.base
        for each in later
        if each.subject.base != fact.subject.base
        for name in view.mentioned(each)
    )
    return is_cause and any(each.kind == "draw" for each in facts)


def constraint(draft: Draft, ranges: Mapping[str, str]) -> Fact | None:
    lexicon = draft.view.lexicon
    names = [
        name
        for name in lexicon.names(draft.claim)
        if name.base in draft.view.depends(name.latex) or name.indices or draft.view.about(name)
    ]
    names = [
        name for name in names if (name.stem not in ranges.values() or name.indices) and not lexicon.is_index(name)
    ]
    return (
        Fact("constraint", tuple(names), for_all(draft.claim, names, ranges))
        if names and draft.sign.kind in _ORDERS | {"="}
        else None
    )


def is_structural(draft: Draft) -> bool:
    """A constraint on one name alone, such as Σ π_k = 1, UᵀU = I or A = Aᵀ."""
    names = draft.view.depends(draft.claim).keys() & {name.base for name in draft.view.lexicon.names(draft.claim)}
    return len(names - set(draft.passage.ranges.values())) == 1 and not has_operator(tokens_of(draft.claim))


def is_recursive(target: Target, right: str, lexicon: Lexicon) -> bool:
    name = target.call.name
    return any(
        is_same(each, name) and each.bold == name.bold and each.latex.count("'") == name.latex.count("'")
        for each in lexicon.names(right)
    )


def has_namesake(target: Target, right: str, lexicon: Lexicon) -> bool:
    """As in N = Σ N_k, or m_k = wᵀ**m**_k."""
    return any(each.base == target.call.name.base for each in lexicon.names(right))


def is_factorisation(draft: Draft, old: Fact) -> bool:
    """As in A = L Lᵀ, for an A that has a meaning already."""
    tokens = tokens_of(draft.right.string)
    is_product = not has(tokens, ["+", "-", "sum", "frac"]) and has(tokens, ["^"]) and old.parameters is None
    is_named = re.search(r"(?i)factori|decompos|cholesky|SVD|diagonali|spectral|square root", draft.words)
    return bool(is_product and (is_named or old.problem == draft.view.problem))


def is_listing(tokens: Tokens) -> bool:
    """A set or a tuple, such as θ = {μ, Σ}."""
    return (
        bool(tokens)
        and tokens[0].sign in BRACKETS
        and has(tokens[0].inside, [",", "..."])
        and (len(tokens) == 1 or tokens[1].sign in ("^", "_", "'"))
    )


def is_normalised(definition: Fact) -> bool:
    """Whether it is a share of a sum or a posterior probability, as a responsibility is."""
    tokens = tokens_of(definition.body)
    is_share = (
        has(tokens[:1], ["frac"])
        and len(tokens) == 3
        and has(tokens[2].inside[:1], ["sum"])
        and not has(tokens[1].inside[:1], ["sum"])
    )
    is_posterior = (
        len(tokens) == 2 and tokens[0].text in ("p", "P", "Pr", r"\mathbb{P}") and has(tokens[1].inside, ["given"])
    )
    return bool(definition.subject.indices) and (is_share or is_posterior)


def is_observation(definition: Fact, view: View) -> bool:
    """Whether it is a model of data, such as y = Xβ + ε. To a derivative in β, that y is given."""
    if definition.kind != "definition" or definition.subject.stem not in "yYtxXzd" or definition.parameters is not None:
        return False
    names = view.mentioned(definition)
    has_noise = any(name.stem in NOISE or any(fact.kind == "draw" for fact in view.about(name)) for name in names)
    terms = split(tokens_of(definition.body), "+")
    last = view.lexicon.plain(terms[-1]) if terms[1:] else None
    has_noise = has_noise or bool(last and last.name.stem in ("e", "u", "r", r"\eta", r"\xi", r"\nu"))
    return has_noise and (definition.subject.stem in "yYt" or not any(name.stem == r"\mu" for name in names))


def is_averaged(tokens: Tokens) -> bool:
    return bool(tokens) and (has_chance(tokens[:2]) or has(tokens[:1], ["int"]))


def plain_base(name: Name) -> str:
    """Of the variable that an estimate or an updated value is a value of."""
    return (name.letter if name.stem.startswith(r"\hat") else name.stem) + _MARKS.sub("", name.label)


def unmarked(target: Target, plain: str, lexicon: Lexicon) -> Target:
    """μ_k, of μ̂_k or μ_k^new."""
    call = lexicon.plain(tokens_of(without_marks(target.call.latex, {plain}, lexicon, everything=True)))
    return Target(call) if call else target


def without_marks(latex: str, known: Container[str], lexicon: Lexicon, everything: bool = False) -> str:
    """With each estimate or updated value written as the variable that it is a value of."""
    changed = False

    def unmark(run: Tokens, at: int) -> tuple[str, int] | None:
        nonlocal changed
        if not (taken := lexicon.take(run, at)):
            return None
        name, (exponent, _), end = taken
        is_marked = name.stem.startswith(r"\hat") or _MARKS.search(name.label) or (everything and name.label)
        if not is_marked or not (name.letter in known or name.letter + _MARKS.sub("", name.label) in known):
            return None
        label = "" if name.letter in known else _MARKS.sub("", name.label)[1:]
        below = " ".join([label, *name.indices]).strip()
        changed = True
        letter = rf"\boldsymbol{{{name.letter}}}" if name.bold else name.letter
        return letter + (f"_{{{below}}}" if below else "") + (f"^{{{written(exponent)}}}" if exponent else ""), end

    result = rewritten(tokens_of(latex), unmark)
    return result if changed else latex


@dataclass
class Moments:
    """A variable of which only the mean and the variance are stated is taken to be normal, and the report says so."""

    scope: Scope
    _stated: dict[tuple[int, str], dict[str, str]] = field(default_factory=dict)

    def add(self, draft: Draft, ranges: Mapping[str, str]) -> bool:
        left, right, lexicon = tokens_of(draft.left.string), draft.right.string, self.scope.lexicon
        if (
            len(left) != 2
            or not is_just(left[1:], *BRACKETS)
            or has_operator(tokens_of(right))
            or has(tokens_of(right), ["sum"])
        ):
            return False
        moment = (
            "mean" if left[0].is_letter("E", r"\mathbb{E}") else "variance" if left[0].word in ("var", "cov") else ""
        )
        inside = split(left[1].inside, "given")[0]
        names = list(dict.fromkeys(name.base for name in lexicon.names_in(inside) if name.base not in lexicon.indices))
        call = lexicon.plain(inside)
        if not moment or len(names) != 1:
            return False
        name = call.name if call else next(lexicon.names_in(inside))
        facts = [fact for fact in draft.view.about(name) if fact.kind in ("draw", "definition")]
        key, is_new = (
            (self.scope.problem, name.base),
            wording.INTRODUCES.search(draft.words) or wording.CONSTRAINS.search(draft.words),
        )
        is_open = key in self._stated and (
            is_new or draft.inline or self.scope.time - facts[-1].time < 3 if facts else True
        )
        if has(left[1].inside, ["given"]) and not (is_new or draft.inline or key in self._stated):
            return False  # a posterior mean is a result
        if facts and not is_open and not (is_new and facts[-1].problem != self.scope.problem):
            return False
        stated = self._stated.setdefault(key, {})
        if call is None or call.squared:
            if (
                stated.get("mean") in ("0", r"\mathbf{0}")
                and not has(inside, [","])
                and len({each.indices for each in lexicon.names_in(inside) if each.base == name.base}) == 1
            ):
                moment = "variance"
            else:
                if not is_number(tokens_of(right), "0"):
                    self.scope.add(Fact("doubt", (name,), f"has {draft.claim}"), introduces=False)
                return True
        if moment in stated:
            return False
        stated[moment] = right
        mean, variance = stated.get("mean", r"\check{m}"), stated.get("variance", r"\check{s}^2")
        law = rf"\mathcal{{N}}({mean}, {variance})"
        self.scope.add(draw(name, law, ranges, assumed=f"{name.latex} is normal (only its moments are given)"))
        return True
