"""The role of each symbol, given which ones have values: observed, latent, known or to be estimated."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import partial

from derive.rules.fitting.domains import Domain, conditions_in, find_domains
from derive.rules.fitting.errors import FitError
from derive.rules.fitting.observations import Observation, check_censoring, through_definition
from derive.rules.fitting.quantities import Names, dimensions, plain_name, unindexed
from derive.tree import nodes as t
from derive.tree.build import number, subtract
from derive.tree.distributions import draw_support, validity
from derive.tree.nodes import ONE, TWO, ZERO, Expr, Symbol
from derive.tree.problem import Hypotheses
from derive.tree.traversal import expand_names, map_children, substitute


@dataclass(frozen=True)
class Model:
    hypotheses: Hypotheses
    row: Symbol
    """The index that the draws of one row share."""
    rows: Expr
    sizes: tuple[Symbol, ...]
    known: tuple[Symbol, ...]
    """Data and constants, without sizes."""
    parameters: tuple[Symbol, ...]
    observations: tuple[Observation, ...]
    latents: tuple[t.Draw, ...]
    """Drawn anew for each row."""
    priors: tuple[t.Draw, ...]
    """Unobserved, and shared by the rows."""
    domains: dict[Symbol, Domain]
    constraints: tuple[Expr, ...]
    """Inequalities on the unknowns that their domains do not express."""

    @property
    def response(self) -> Observation:
        """The observed variable that is drawn last."""
        order = [draw.symbol for draw in self.hypotheses.model]
        return max(self.observations, key=lambda each: order.index(each.draw.symbol))

    def domain(self, symbol: Symbol) -> Domain:
        return self.domains.get(symbol, Domain())

    def in_row(self, draw: t.Draw) -> bool:
        return draw.indices[:1] == (self.row,)

    def names(self) -> Names:
        """Avoids every name of the model."""
        flags = [each.flag.symbol for each in self.observations if each.flag]
        draws = (*self.priors, *(each.draw for each in self.observations))
        return _names(self.hypotheses, self.row, *flags, *(index for draw in draws for index in draw.indices))


def choices(draw: t.Draw) -> Expr | None:
    """How many values a row's latent variable takes, if they can be listed."""
    if len(draw.indices) > 1:
        return None
    name, parameters = draw.distribution.name, draw.distribution.parameters
    return parameters[0].shape.rows if name == "categorical" else TWO if name == "bernoulli" else None


def choice(draw: t.Draw, index: Symbol) -> Expr:
    """The value of such a variable that has this place among them, counted from 1."""
    return subtract(index, ONE) if draw.distribution.name == "bernoulli" else index


def with_limits(hypotheses: Hypotheses) -> Hypotheses:
    """Also lists the symbols that only a definition mentions, such as the c of y := min(z, c)."""
    mentioned = {
        each for named in hypotheses.definitions for each in named.body.free.difference(named.indices, named.arguments)
    }
    return replace(
        hypotheses, symbols=(*hypotheses.symbols, *sorted(mentioned.difference(hypotheses.symbols), key=repr))
    )


def size_symbols(hypotheses: Hypotheses) -> tuple[Symbol, ...]:
    used = {each for symbol in hypotheses.symbols for size in dimensions(symbol) for each in size.free}
    return tuple(symbol for symbol in hypotheses.symbols if symbol in used)


def observable_symbols(hypotheses: Hypotheses) -> dict[str, Symbol]:
    """By plain name, all that data can stand for: the symbols, and the definitions that are random."""
    symbols = list(hypotheses.symbols)
    for definition in hypotheses.definitions:
        draws = [draw for draw in hypotheses.model if draw.symbol in definition.free]
        if draws and not definition.arguments:
            symbols.append(Symbol(definition.name, draws[-1].sizes[: len(definition.indices)]))
    found: dict[str, Symbol] = {}
    for symbol in symbols:
        if found.setdefault(plain_name(symbol.name), symbol) != symbol:
            raise FitError(f"two symbols are both called {plain_name(symbol.name)} in data and results: rename one")
    return found


def analyse(hypotheses: Hypotheses, given: Collection[Symbol], flagged: bool = False) -> Model:
    """`given` have values. With `flagged`, the data say which rows are censored, and need no limits."""
    if not hypotheses.model:
        raise FitError(r"the model draws nothing: add a hypothesis such as x_i \sim \mathcal{N}(\mu, \sigma^2)")
    sizes = size_symbols(hypotheses)
    row, rows, draws = _aligned_draws(hypotheses, given)
    names = _names(hypotheses, row)
    observations = [Observation(draw, draw.symbol, draw.target) for draw in draws if draw.symbol in given]
    for symbol in sorted(set(given).difference(hypotheses.symbols), key=lambda each: each.name):
        definition = next(each for each in hypotheses.definitions if each.name == symbol.name)
        observations.append(through_definition(definition, symbol, draws, names))
    hidden = _ancestors(observations, draws)
    present = {*given, *sizes, *(total for each in observations if (total := trials(each.draw)))}
    check_censoring(observations, draws, present, flagged)

    used = [each.draw for each in observations] + hidden
    needed = {symbol for draw in used for symbol in draw.distribution.free}
    needed |= {symbol for each in observations if not each.flag for tail in each.tails for symbol in tail.limit.free}
    unknown = needed.difference(present, (draw.symbol for draw in draws))
    parameters = tuple(symbol for symbol in hypotheses.symbols if symbol in unknown)
    latents = tuple(draw for draw in hidden if draw.indices[:1] == (row,))
    priors = tuple(draw for draw in hidden if draw not in latents)

    facts = [*hypotheses.facts, *(fact for draw in used for fact in draw_support(draw))]
    domains, others = find_domains(facts, frozenset(present))
    for each in observations:
        if each.definition is not None:
            outcomes = Domain(options=(number(-1) if isinstance(each.definition, t.Apply) else ZERO, ONE))
            domains[each.symbol] = domains.get(each.draw.symbol, Domain()) if each.flag else outcomes
    estimated = {*parameters, *(draw.symbol for draw in priors)}
    constraints = _constraints([each for each in others if each.free <= present | estimated], estimated, used)
    known = tuple(symbol for symbol in observable_symbols(hypotheses).values() if symbol in present - set(sizes))
    model = Model(
        hypotheses, row, rows, sizes, known, parameters, tuple(observations), latents, priors, domains, constraints
    )  # fmt: skip
    _check_unknowns(model)
    return model


def _names(hypotheses: Hypotheses, *others: Symbol) -> Names:
    inner = [index for draw in hypotheses.model for index in draw.indices[1:]]
    defined = [each.name for each in hypotheses.definitions]
    return Names([*defined, *(each.name for each in (*hypotheses.symbols, *inner, *others))])


def _aligned_draws(hypotheses: Hypotheses, given: Collection[Symbol]) -> tuple[Symbol, Expr, list[t.Draw]]:
    """The index and the number of rows, and the draws with that one index for their rows."""
    drawn = {draw.symbol for draw in hypotheses.model}
    random = {
        name: each
        for name, each in observable_symbols(hypotheses).items()
        if each in drawn or each not in hypotheses.symbols
    }
    if not (seen := [each for each in random.values() if each in given]):
        *_, last = random
        raise FitError(f"the data hold no random variable of the model: give one, as in --bind {last}=COLUMN")
    rows = (*dimensions(seen[-1]), ONE)[0]
    elsewhere = (index for draw in hypotheses.model if draw.sizes[:1] != (rows,) for index in draw.indices)
    row, draws = _names(hypotheses, *elsewhere).fresh("int"), []
    for draw in map(expand_names, hypotheses.model):
        assert isinstance(draw, t.Draw)
        if draw.sizes[:1] == (rows,):
            draw = map_children(draw, partial(substitute, values={draw.indices[0]: row}))
        draws.append(draw)
    return row, rows, draws


def _ancestors(observations: list[Observation], draws: list[t.Draw]) -> list[t.Draw]:
    """The unobserved draws that the data depend on, parents first. Any other integrates to 1."""
    seen = [each.draw for each in observations]
    hidden: list[t.Draw] = []
    for draw in reversed(draws):
        if draw not in seen and any(draw.symbol in child.distribution.free for child in seen + hidden):
            hidden.insert(0, draw)
    return hidden


def trials(draw: t.Draw) -> Symbol | None:
    """The symbol for the total of a vector of counts, which the counts themselves give."""
    if draw.distribution.name != "multinomial":
        return None
    symbol, indices = unindexed(draw.distribution.parameters[0])
    return symbol if isinstance(symbol, Symbol) and indices in ((), draw.indices) else None


def _constraints(facts: list[Expr], estimated: set[Symbol], draws: list[t.Draw]) -> tuple[Expr, ...]:
    """Equations that keep a distribution valid, such as that a softmax sums to 1, are no constraints."""
    from derive.printer import latex

    automatic = [each for draw in draws for each in (*validity(draw.distribution), *draw_support(draw))]
    kinds = {(type(each), getattr(each, "operator", "")) for each, _ in conditions_in(automatic)}
    kept = []
    for fact in (each for each in facts if each.free & estimated):
        ((condition, _),) = conditions_in([fact])
        match condition:
            case t.Relation("<" | "<=" | ">" | ">="):
                kept.append(fact)
            case t.Relation("=", left, right) if t.Transpose(left) == right or t.Transpose(right) == left:
                pass
            case t.Relation("succ" | "succeq" | "!="):
                pass
            case t.Relation("=", t.Reduce(body=t.Index(base))) if (
                not isinstance(base, Symbol) and (t.Relation, "=") in kinds
            ):
                pass
            case _:
                raise FitError(f"a fit cannot keep the constraint {latex(fact)}: write the model so that it needs none")
    return tuple(kept)


def _check_unknowns(model: Model) -> None:
    for symbol in (*model.parameters, *(draw.symbol for draw in model.priors)):
        name, domain = plain_name(symbol.name), model.domain(symbol)
        if symbol in model.parameters and model.rows in dimensions(symbol) and model.rows != ONE:
            raise FitError(
                f"{name} has a value for each row, but is not in the data: give it, as in --bind {name}=COLUMN"
            )
        if domain.integer or domain.options:
            raise FitError(f"{name} takes whole values and cannot be estimated: fix it, as in --set {name}=3")
