"""Changes of variable: the argument of a call takes the place of an input."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from numeric.codegen.stability.rational import cancelled
from numeric.codegen.terms.core import ONE, ZERO, Input, Term, entry, hold, inputs_of, product, substitute, walk
from numeric.codegen.terms.operations import ARITHMETIC


class Separated(NamedTuple):
    """scale × function, with `variable` for `argument`. The scale has no calls."""

    scale: Term
    function: Term
    variable: Term
    argument: Term


def separated(term: Term) -> Separated | None:
    """The term as arithmetic times a function of one variable, as all derivatives of Φ((c − μ) / σ) are."""
    calls = [each for each in walk(term) if each.op not in ARITHMETIC]
    arguments = (arg.unit for each in calls for arg in each.args if arg.ops <= ARITHMETIC and len(inputs_of(arg)) > 1)
    for argument in sorted(set(arguments), key=lambda each: (len(walk(each)), each.key)):
        variable = entry(Input("u", argument.bounds))
        for changed, (held,) in islice(eliminations(term, [argument]), 1, None):
            form = cancelled(substitute(changed, {held: variable}))
            function = product((base, power) for base, power in form.factors if inputs_of(base) == [variable])
            if all(base.is_constant or base.ops <= ARITHMETIC for base, _ in (form / function).factors):
                return Separated(form / function, function, variable, held)
    return None


def eliminations(term: Term, variables: list[Term]) -> Iterator[tuple[Term, list[Term]]]:
    """The term with each of `variables` held whole, in place of one of the inputs that it is linear in."""
    if not variables:
        yield term, []
        return
    first, *others = variables
    for rest, whole in eliminations(term, others):
        yield rest, [first, *whole]
    inputs = [each for each in walk(first, into=lambda each: each.op != "hold") if each.op == "input"]
    held = {each: each for each in walk(term, *variables) if each.op == "hold"}
    for leaf in inputs if len(inputs) > 1 else ():
        offset = substitute(first, {**held, leaf: ZERO})
        slope = cancelled(substitute(first, {**held, leaf: ONE}) - offset)
        if slope != ZERO and "nan" not in slope.ops and cancelled(first - slope * leaf - offset) == ZERO:
            change = {**held, leaf: cancelled((hold(first) - offset) / slope)}
            for rest, whole in eliminations(substitute(term, change), [substitute(each, change) for each in others]):
                yield rest, [hold(first), *whole]
