"""Sines and cosines under an integral."""

from math import perm

from derive.rules.trees import divide, half, power, times
from derive.tree import nodes as t
from derive.tree.build import add, apply, number, subtract
from derive.tree.nodes import ONE, ZERO, Expr


def as_sum(left: t.Apply, right: t.Apply) -> Expr:
    """A product of two sines or cosines."""
    left, right = (right, left) if right.function == "sin" else (left, right)
    name = "cos" if left.function == right.function else "sin"
    apart, together = (apply(name, join(*left.arguments, *right.arguments)) for join in (subtract, add))
    return half(subtract(apart, together) if right.function == "sin" else add(apart, together))


def wave_primitive(wave: t.Apply, frequency: Expr, x: Expr, k: int, rate: Expr) -> Expr:
    """An antiderivative of xᵏ exp(r x) times the wave, over exp(r x). The rate and the frequency are not both 0."""
    size = add(power(rate, 2), power(frequency, 2))
    cosine: Expr
    sine: Expr
    cosine, sine = (ONE, ZERO) if wave.function == "cos" else (ZERO, ONE)
    terms = []
    for j in range(k + 1):
        cosine, sine = (
            divide(subtract(times(cosine, rate), times(sine, frequency)), size),
            divide(add(times(cosine, frequency), times(sine, rate)), size),
        )
        both = add(times(cosine, apply("cos", *wave.arguments)), times(sine, apply("sin", *wave.arguments)))
        terms.append(times(number((-1) ** j * perm(k, j)), power(x, k - j), both))
    return add(*terms)
