"""One way to put a step as a case: a claim, the hypotheses that the reader can take, and what is in doubt."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

from derive.errors import ReadError, ShapeError
from derive.printer import latex
from derive.reader import readings
from derive.reader.tokens import letters_in
from derive.tree import nodes as t
from derive.tree.problem import Problem
from derive.tree.traversal import contains, root_symbol, walk
from proofs.documents.argument.drafts import Draft
from proofs.documents.argument.statements import NOISE, is_normalised, is_observation
from proofs.documents.context.densities import densities_in
from proofs.documents.context.draws import as_described
from proofs.documents.context.properties import on_simplex
from proofs.documents.context.ranges import for_all
from proofs.documents.context.scope import Fact
from proofs.documents.context.terms import Call, Name, derivative_variables, has_chance, tokens_of
from proofs.result import Case

_MOST_CHARACTERS = 12_000
_MOST_DROPPED = 4
_CHANCE = re.compile(r"(?<![A-Za-z])[pP]\s*(?:\\left)?\(|\\mid")
_SHAPE_WORD = re.compile(r"^[^_]*\\text\{ (?:vector|matrix)\}$")
_DRAWN_IN_SUBSCRIPT = re.compile(r"_\{\s*(\\?[A-Za-z]+)\s*\\sim")
_MEMBERSHIP = r"\check{I}"
_OVER_SET = re.compile(
    r"(\\sum|\\prod)(?:\\limits)?_\{\s*([a-z])\s*\\in\s*(?:\\mathcal\s*\{[A-Z]\}|[A-Z])(?:_(\w)|_\{(\w)\})?\s*\}"
)


class Doubt(NamedTuple):
    reason: str
    advice: str = ""
    """What to write after `derive:` in a comment."""


@dataclass(frozen=True)
class Attempt:
    case: Case
    sides: tuple[str, str]
    facts: tuple[Fact, ...]
    problem: Problem | None
    """None if the shapes do not fit."""
    assuming: tuple[str, ...] = ()
    doubts: tuple[Doubt, ...] = ()
    """Why a counterexample would not show that the author is wrong."""
    is_exact: bool = True
    """Whether a proof of the case is a proof of the step."""

    def doubting(self, *doubts: Doubt) -> Attempt:
        return replace(self, doubts=self.doubts + doubts)

    def provided(self, *assuming: str) -> Attempt:
        return replace(self, assuming=self.assuming + assuming)


@dataclass(frozen=True)
class Plan:
    draft: Draft
    first: Attempt | None = None
    obstacle: Doubt | None = None
    """Why there is none."""


def attempt(
    draft: Draft, left: str, right: str, facts: Sequence[Fact], *, relation: str = "", varying: Sequence[str] = ()
) -> Attempt | Doubt:
    """A hypothesis that cannot be read is left out, and then no counterexample counts."""
    claim, facts, doubts = f"{left} {relation or draft.sign.spelling} {right}", list(facts), list[Doubt]()
    for _ in range(_MOST_DROPPED + 1):
        given = tuple(dict.fromkeys(fact.latex for fact in facts if fact.is_hypothesis))
        if len(claim) + sum(map(len, given)) > _MOST_CHARACTERS:
            return Doubt(f"with its hypotheses this step has more than {_MOST_CHARACTERS:,} characters")
        problem = _read(claim, given, tuple(varying))
        case = Case(claim, given, tuple(varying), mend=False)
        if isinstance(problem, Problem):
            assuming = tuple(dict.fromkeys(fact.assumed for fact in facts if fact.assumed.strip()))
            if _takes_density_for_product(problem, claim, draft):
                return Doubt("nothing says what the density is", "p(x) := …")
            doubts += _loose_ends(problem, facts)
            called = {name.base for name in draft.view.lexicon.names(claim) if name.called}
            doubts += [
                Doubt(f"the arguments of {fact.subject.latex} were not read")
                for fact in facts
                if fact.bundled and fact.subject.base in called
            ]
            return _vacuity(problem) or Attempt(case, (left, right), tuple(facts), problem, assuming, tuple(doubts))
        if (
            problem.source == claim
            and "declare each" in problem.message
            and (shapes := _inferred_shapes(left, right, given))
        ):
            stated = (*shapes, *(each for each in given if not _SHAPE_WORD.search(each)))
            if isinstance(_read(claim, stated, tuple(varying)), ShapeError):
                return Attempt(replace(case, given=stated), (left, right), tuple(facts), None, shapes, tuple(doubts))
        guessed = [fact for fact in facts if fact.assumed and fact.kind in ("shape", "bound")]
        if problem.source in given:
            dropped = next(fact for fact in facts if fact.latex == problem.source)
            facts = [fact for fact in facts if fact.latex != problem.source]
            is_inherited = 0 < dropped.problem < draft.view.problem
            is_outdated = is_inherited and (
                dropped.kind not in ("definition", "draw") or "do not fit" in problem.message
            )
            if not is_outdated and not (dropped.assumed and dropped.kind != "draw"):
                doubts.append(Doubt(f"the hypothesis `{_short(problem.source)}` cannot be read: {problem.message}"))
        elif guessed and (isinstance(problem, ShapeError) or "shape" in problem.message):
            facts = [fact for fact in facts if fact not in guessed]
            doubts.append(Doubt(f"it does not fit the shapes that were inferred: {problem.message}"))
        elif isinstance(problem, ShapeError):
            return Attempt(case, (left, right), tuple(facts), None, (), tuple(doubts))
        else:
            return doubts[0] if doubts else Doubt(str(problem), _advice_for(problem.message))
    return doubts[0] if doubts else Doubt("too many of its hypotheses cannot be read")


@lru_cache(maxsize=2048)
def _read(claim: str, given: tuple[str, ...], varying: tuple[str, ...]) -> Problem | ReadError:
    try:
        return next(readings(claim, given, varying=varying))
    except ReadError as error:
        return error.with_traceback(None)


def _inferred_shapes(left: str, right: str, given: tuple[str, ...]) -> tuple[str, ...]:
    """The shapes that the left side forces. Where the document names no sizes, the right side must make sense too."""
    problem = _read(f"{left} = {left}", given, ())
    if not isinstance(problem, Problem):
        return ()
    arrays = [symbol for symbol in problem.hypotheses.symbols if symbol.axes and not symbol.family]
    stated = letters_in(tuple(token for each in (left, *given) for token in tokens_of(each)))
    invented = {latex(size) for symbol in arrays for size in symbol.axes} - stated
    if invented and (
        invented & letters_in(tokens_of(right)) or not isinstance(_read(f"{right} = {right}", given, ()), Problem)
    ):
        return ()
    declared = {each.partition(r" \in ")[0] for each in given}
    sizes = {symbol.name: r" \times ".join(map(latex, symbol.axes)) for symbol in arrays}
    return tuple(
        rf"{name} \in \mathbb{{R}}^{{{size}}}"
        for name, size in sizes.items()
        if not any(each.startswith((name + "_", name + "^")) or each == name for each in declared)
    )


def _short(text: str) -> str:
    return text if len(text) <= 60 else text[:59] + "…"


def _advice_for(message: str) -> str:
    if "random" in message:
        return r"x \sim \mathcal{N}(0, 1)"
    return "varying w" if "constant is free of" in message else r"x \in \mathbb{R}^d" if "shape" in message else ""


def _vacuity(problem: Problem) -> Doubt | None:
    """A derivative or an expectation that sees nothing would pass any slip."""
    claim = problem.claims[0]
    if problem.question or len(problem.claims) > 1:
        return Doubt("this is not one step")
    nodes = [node for side in (claim.left, claim.right) for node in walk(side)]
    derivatives = [node for node in nodes if isinstance(node, t.Derivative)]
    blind = [node for node in derivatives if (root := root_symbol(node.variable)) and root not in node.body.free]
    for node in blind:
        is_unexplained = isinstance(node.body, t.Symbol | t.Index | t.Call) or len(blind) == len(derivatives)
        if is_unexplained and claim.right != t.ZERO:
            body, variable = _short(latex(node.body)), latex(node.variable)
            return Doubt(f"nothing says how {body} depends on {variable}", f"{body} := …")
    if any(isinstance(node, t.Limit) and node.variable not in node.body.free for node in nodes):
        return Doubt("nothing says how this depends on the variable of the limit")
    laws = [node for node in nodes if isinstance(node, t.Law)]
    if laws and not any(law.model for law in laws):
        return Doubt("nothing says which variables are random", r"x \sim \mathcal{N}(0, 1)")
    if claim.variables and all(
        variable.free.isdisjoint(claim.left.free | claim.right.free) for variable in claim.variables
    ):
        return Doubt("it is unclear which variable the constant is free of", "varying w")
    return None


def _takes_density_for_product(problem: Problem, claim: str, draft: Draft) -> bool:
    heads = {
        each.head.base
        for each in densities_in(tokens_of(claim), draft.view.lexicon)
        if not any(fact.is_hypothesis for fact in draft.view.about(each.head))
    }
    return any(symbol.name in heads for symbol in problem.claims[0].left.free | problem.claims[0].right.free)


def _loose_ends(problem: Problem, facts: Sequence[Fact]) -> Iterator[Doubt]:
    claim = problem.claims[0]
    defined = {
        fact.subject.base: fact
        for fact in facts
        if fact.kind == "definition" and fact.parameters is None and "'" not in fact.subject.latex
    }
    for symbol in sorted(claim.left.free | claim.right.free, key=repr):
        fact = defined.get(plain_name(symbol))
        if fact and symbol.axes + symbol.family and fact.subject.bold == (plain_name(symbol) != symbol.name):
            yield Doubt(f"{fact.subject.latex} is defined, but not with these indices", f"{symbol.name}_i := …")
    for one, other in ((claim.left, claim.right), (claim.right, claim.left)):
        nodes = list(walk(one))
        if (
            any(isinstance(node, t.Law) for node in nodes)
            and not contains(other, t.Law)
            and (unseen := other.free - one.free)
        ):
            name = min(each.name for each in unseen)
            if any(isinstance(node, t.Density) for node in nodes) or claim.kind == "distributed" or "mid" in str(facts):
                yield Doubt(f"the model that was read does not involve {name}", rf"{name} \sim …")
    if any(
        isinstance(node, t.Limit) and node.integer and node.variable in _sizes(node.body) for node in walk(claim.left)
    ):
        yield Doubt("it is a limit in the amount of data")


def _sizes(expr: t.Expr) -> set[t.Expr]:
    return {size for symbol in expr.free for size in (*symbol.axes, *symbol.family)}


def plain_name(symbol: t.Symbol) -> str:
    """As `Name.base` spells it."""
    name = re.sub(r"\\(?:mathbf|boldsymbol|mathrm)\{([^{}]*)\}", r"\1", symbol.name)
    return re.sub(r"(?<=[_^])\{([^{}]*)\}", r"\1", name)


def facts_for(draft: Draft, *formulas: str, instead: Iterable[Fact] = ()) -> list[Fact]:
    """What is in force and bears on the formulas, with what the author plainly means besides."""
    view, instead = draft.view, list(instead)
    names = [name for formula in formulas for name in view.lexicon.names(formula)]
    for factorisation in draft.provisional:
        if factorisation.kind == "definition" and factorisation.explains and view.about(factorisation.subject):
            factors = {name.base for name in view.mentioned(factorisation)} - view.depends(
                factorisation.subject.latex
            ).keys()
            instead += [factorisation] if factors & {name.base for name in names} else []
    moved = {
        call.name.base: call.name
        for formula in formulas
        for each in derivative_variables(tokens_of(formula))
        if (call := view.lexicon.plain(each))
    }
    if len(moved) == 1 and not instead:  # a defined name that is the only variable of differentiation is a variable
        instead = [
            Fact("described", (name,))
            for name in moved.values()
            if any(fact.kind == "definition" and fact.parameters is None for fact in view.about(name))
        ]
    facts = [
        as_described(each, view) for fact in view.select(*formulas, instead=instead) for each in _released(fact, draft)
    ]
    drawn = {match[1] for formula in formulas for match in _DRAWN_IN_SUBSCRIPT.finditer(formula)}
    facts = [fact for fact in facts if fact.subject.latex not in drawn or fact.problem in (0, view.problem)]
    is_about_data = any(_CHANCE.search(each) or has_chance(tokens_of(each)) for each in formulas) or any(
        name.stem in NOISE for name in names
    )
    if not is_about_data and (
        moved or instead or draft.sign.kind == "propto" or "const" in draft.claim or "arg" in draft.claim
    ):
        facts = [fact for fact in facts if fact in instead or not is_observation(fact, view)]
    solved = {fact.subject.base for fact in instead if fact.kind == "definition"}
    if solved and not any(has_chance(tokens_of(formula)) for formula in formulas):  # an estimate is made of the data
        facts = [
            fact
            for fact in facts
            if fact.kind != "draw" or solved.isdisjoint(name.base for name in view.lexicon.names(fact.body))
        ]
    shaped = {fact.subject.base for fact in facts if fact.kind in ("shape", "definition", "draw")}
    definite = [
        fact.subject
        for fact in facts
        if fact.kind == "bound" and r"\succ" in fact.latex and fact.subject.base not in shaped
    ]
    if any(fact.kind == "draw" for fact in facts):
        facts += [
            Fact("shape", (name,), for_all(rf"{name.latex} \text{{ matrix}}", [name], {}), assumed=" ")
            for name in definite
        ]
    if draft.passage.has_multiplier and any(_is_multiplier(formula) for formula in formulas):
        facts = [fact for fact in facts if fact.kind != "constraint"]
    names += [name for fact in facts for name in view.mentioned(fact)]
    stated = {(name.base, fact.kind) for fact in facts for name in fact.subjects if fact.is_hypothesis}
    parameters = {parameter for fact in facts for parameter in fact.parameters or ()}
    for name in {(name.base, len(name.indices)): name for name in names}.values():
        kinds = {kind for base, kind in stated if base == name.base}
        if not kinds & {"bound", "definition", "draw"} and (bound := _customary_bound(name, draft)):
            facts.append(Fact("bound", (name,), for_all(bound, [name], {}), assumed=bound))
        elif (
            not kinds
            and name.latex not in parameters
            and (shape := draft.passage.shapes.get((name.base, len(name.indices))))
        ):
            facts.append(shape)
        if name.latex in draft.passage.ranges.values() and any(
            each.stem == name.stem and each.indices for each in names
        ):
            if not any(fact.kind == "definition" and fact.subject.latex == name.latex for fact in facts):
                facts.append(Fact("shape", (name,), rf"{name.latex} \in \mathbb{{N}}"))
    facts = [replace(fact, latex=over_members(fact.latex)) if fact.kind == "definition" else fact for fact in facts]
    if any(_MEMBERSHIP in each for each in (*formulas, *(fact.latex for fact in facts))):
        name = Name(_MEMBERSHIP, "", ("i", "j"), False, _MEMBERSHIP + "_{i, j}")
        facts.append(Fact("bound", (name,), for_all(rf"{name.latex} \in \{{0, 1\}}", [name], {})))
    return facts + list(_namesakes(facts, names, draft, any(_CHANCE.search(formula) for formula in formulas)))


def over_members(latex: str) -> str:
    """A sum over the members of an unknown set is one over all indices, with an arbitrary indicator."""
    return _OVER_SET.sub(
        lambda match: rf"{match[1]}_{{{match[2]} : {_MEMBERSHIP}_{{{match[2]}, {match[3] or match[4] or 1}}} = 1}}",
        latex,
    )


def _released(fact: Fact, draft: Draft) -> Iterator[Fact]:
    """Of a quantity that is held fixed, only its range is known."""
    if not fact.fixed:
        yield fact
    elif is_normalised(fact):
        yield from on_simplex(Call(fact.subject), draft.passage.ranges)
    else:
        yield Fact("described", fact.subjects, "held fixed", assumed=f"{fact.subject.latex} is held fixed")


def _is_multiplier(formula: str) -> bool:
    """The derivative in a multiplier is the constraint itself, which must then not be assumed."""
    return any(variable[0].text in (r"\lambda", r"\nu") for variable in derivative_variables(tokens_of(formula)))


def _customary_bound(name: Name, draft: Draft) -> str:
    if (name.called and name.letter == r"\sigma") or any(
        index not in draft.view.lexicon.indices for index in name.indices
    ):
        return ""
    if any(fact.kind == "draw" for fact in draft.view.about(name)):
        return ""
    if name.letter == r"\Sigma" and len(name.indices) < 2:
        return rf"{name.latex} \succ 0"
    is_weight = name.letter == r"\pi" and len(name.indices) == 1
    return (
        f"{name.latex} > 0"
        if is_weight or (name.letter == r"\sigma" and len(name.indices) < 2 and not name.bold)
        else ""
    )


def _namesakes(facts: Sequence[Fact], names: Sequence[Name], draft: Draft, is_about_chance: bool) -> Iterator[Fact]:
    """In m_k = wᵀ**m**_k the bold letter is another name, and **x** beside **x**_n is one more vector."""
    families = {name.base for name in names if name.bold and name.indices and name.stem.lstrip("\\")[0].islower()}
    stated = {
        fact.subject.base
        for fact in facts
        if fact.is_hypothesis and (not fact.subject.indices or (fact.kind == "draw" and is_about_chance))
    }
    for name in dict.fromkeys(names):
        if name.bold and not name.indices and not name.called and name.base in families - stated:
            yield Fact("shape", (name,), rf"{name.latex.rstrip(chr(39))} \text{{ vector}}")
    for fact in facts:
        if fact.kind == "definition" and not fact.subject.bold:
            for name in draft.view.mentioned(fact):
                if name.bold and name.base == fact.subject.base:
                    yield Fact("shape", (name,), for_all(rf"{name.latex} \text{{ vector}}", [name], {}))


def remember_shapes(found: Attempt, draft: Draft) -> None:
    """What this step shows to be an array is one in the later steps too, where its use may not show it."""
    symbols = {plain_name(each): each for each in found.problem.hypotheses.symbols} if found.problem else {}
    declared = {
        name.base for fact in found.facts if fact.kind in ("shape", "definition", "draw") for name in fact.subjects
    }
    formulas = [*found.sides, *(fact.body for fact in found.facts if fact.kind == "definition")]
    for name in (name for formula in formulas for name in draft.view.lexicon.names(formula)):
        symbol = symbols.get(name.base)
        if (
            symbol
            and symbol.axes
            and not name.called
            and name.base not in declared
            and len(name.indices) == len(symbol.family)
        ):
            shape = "matrix" if len(symbol.axes) == 2 else "vector"
            if all(index in draft.view.lexicon.indices for index in name.indices):
                statement = for_all(rf"{name.latex} \text{{ {shape}}}", [name], {})
                fact = Fact("shape", (name,), statement, assumed=f"{name.latex} is a {shape}")
                draft.passage.shapes.setdefault((name.base, len(name.indices)), fact)
