"""A variable that is defined with additive noise, y_i = f(x_i) + ε_i, as a draw of its own."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from derive.rules.fitting.quantities import indexed, plain_name
from derive.tree import nodes as t
from derive.tree.build import add, multiply
from derive.tree.nodes import TWO, ZERO, Expr
from derive.tree.problem import Hypotheses
from derive.tree.traversal import rewrite, substitute, walk


def absorb_noise(hypotheses: Hypotheses, supplied: Collection[str]) -> Hypotheses:
    """Noise is a centred normal or Laplace draw that one definition alone uses, and whose name is not `supplied`."""
    for definition, named in _sums(hypotheses):
        for noise in reversed(hypotheses.model):
            if plain_name(noise.symbol.name) not in supplied and (draw := _shifted(noise, definition)):
                if (absorbed := _in_place_of(noise, draw, named)) is not None:
                    return absorb_noise(absorbed, supplied)
    return hypotheses


def _sums(hypotheses: Hypotheses) -> Iterator[tuple[t.Named, Hypotheses]]:
    """Each defined sum, with hypotheses that define it: the one inside y_i := max(μ + ε_i, 0) gets the name y^*."""
    for definition in hypotheses.definitions:
        yield definition, hypotheses
    for outer in (each for each in hypotheses.definitions if not isinstance(each.body, t.Add)):
        for inner in (each for each in walk(outer.body) if isinstance(each, t.Add)):
            named = replace(outer, name=outer.name + "^*", body=inner)
            wrapped = rewrite(outer, lambda node: named if node == inner else node)  # noqa: B023
            assert isinstance(wrapped, t.Named)
            others = (each for each in hypotheses.definitions if each != outer)
            yield named, replace(hypotheses, definitions=(*others, named, wrapped))


def _shifted(noise: t.Draw, definition: t.Named) -> t.Draw | None:
    """The draw that the definition amounts to, if it adds a multiple of this noise to something else."""
    name, parameters = noise.distribution.name, noise.distribution.parameters
    if name not in ("normal", "laplace") or definition.arguments or len(definition.indices) != len(noise.indices):
        return None
    centre, spread = parameters
    if not (centre == ZERO or (isinstance(centre, t.Filled) and centre.parts[0] == 0)):
        return None
    indices = tuple(each for each in definition.indices if isinstance(each, t.Symbol))
    if definition.body.shape != noise.target.shape or set(noise.indices) & definition.body.free.difference(indices):
        return None
    body = substitute(definition.body, dict(zip(indices, noise.indices, strict=True)))
    terms = body.terms if isinstance(body, t.Add) else ()
    noisy = [term for term in terms if noise.symbol in term.free]
    if len(noisy) != 1 or len(terms) < 2:
        return None
    term = noisy[0].operand if isinstance(noisy[0], t.Neg) else noisy[0]
    factors = list(term.factors) if isinstance(term, t.Mul) and name == "normal" else [term]
    if noise.target not in factors:
        return None
    factors.remove(noise.target)
    if any(noise.symbol in each.free or not each.shape.is_scalar for each in factors):
        return None
    spread = multiply(*(t.Power(each, TWO) for each in factors), *[spread] * (spread != t.ONE or not factors))
    centre = add(*(term for term in terms if term not in noisy))
    target = indexed(replace(noise.symbol, name=definition.name), noise.indices)
    return t.Draw(target, t.Distribution(name, (centre, spread)), noise.indices, noise.sizes)


def _in_place_of(noise: t.Draw, draw: t.Draw, hypotheses: Hypotheses) -> Hypotheses | None:
    """None if anything else mentions the noise."""

    def drawn(node: Expr) -> Expr:
        if isinstance(node, t.Named) and node.name == draw.symbol.name:
            return indexed(draw.symbol, node.indices)
        return node

    last_parent = max(place for place, each in enumerate(hypotheses.model) if each.symbol in {noise.symbol, *draw.free})
    ordered = (*hypotheses.model[: last_parent + 1], draw, *hypotheses.model[last_parent + 1 :])
    draws = [rewrite(each, drawn) for each in ordered if each != noise]
    definitions = [rewrite(each, drawn) for each in hypotheses.definitions if each.name != draw.symbol.name]
    facts = tuple(rewrite(each, drawn) for each in hypotheses.facts)
    if any(noise.symbol in each.free for each in (*draws, *definitions, *facts)):
        return None
    return replace(
        hypotheses,
        symbols=(*(each for each in hypotheses.symbols if each != noise.symbol), draw.symbol),
        facts=facts,
        model=tuple(each for each in draws if isinstance(each, t.Draw)),
        definitions=tuple(each for each in definitions if isinstance(each, t.Named)),
    )
