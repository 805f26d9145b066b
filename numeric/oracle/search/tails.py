"""How far below the leading digit an exponential, a tail or a factorial may leave its trace."""

from collections.abc import Iterator

import numpy as np

from derive.tree import nodes as t
from derive.tree.build import add
from derive.tree.traversal import children, substitute
from numeric.oracle.evaluator import Evaluator


def hidden_bits(evaluator: Evaluator, known: frozenset[t.Symbol], *exprs: t.Expr) -> float:
    """At the one point of an evaluator in floats, which holds the `known` symbols."""
    logarithms = (each for expr in exprs for node in _parts(expr) if node.free <= known for each in _decay(node))
    nats = (np.nan_to_num(np.abs(evaluator.value(each)), posinf=0).max(initial=0) for each in logarithms)
    return float(max(nats, default=0) / np.log(2))


def _parts(expr: t.Expr) -> Iterator[t.Expr]:
    """The last term of a finite sum stands for all of them."""
    yield expr
    if isinstance(expr, t.Reduce) and expr.upper != t.INFINITY:
        yield from _parts(substitute(expr.body, {expr.index: expr.upper}))
    else:
        for child in children(expr):
            yield from _parts(child)


def _decay(node: t.Expr) -> tuple[t.Expr, ...]:
    """About the logarithm of the node's value, or of its distance from the value that it tends to."""
    match node:
        case t.Apply("exp", arguments):
            return arguments
        case t.Apply("sinh" | "cosh" | "tanh", (argument,)):
            return (add(argument, argument),)
        case t.Apply("erf" | "phi" | "Phi", (argument,)) if argument.shape.is_scalar:
            return (t.Power(argument, t.TWO),)
        case t.Apply("gamma" | "factorial", (argument,)) if argument.shape.is_scalar:
            return _decay(t.Power(argument, argument))
        case t.Power(base, exponent) if base.shape.is_scalar and exponent.shape.is_scalar:
            return (t.Mul((exponent, t.Apply("log", (t.Apply("abs", (base,)),)))),)
    return ()
