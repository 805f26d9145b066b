"""Limits by leading terms: as x grows, a function is a coefficient times exp(polynomial) xᵃ logᵇ x, plus less."""

from __future__ import annotations

from functools import reduce
from typing import NamedTuple

from derive.algebra import Facts, Stuck, expand, polynomial
from derive.algebra.slopes import ENTIRE, SLOPES
from derive.rules.context import Context
from derive.rules.trees import (
    MINUS_INFINITY,
    Names,
    divide,
    exp,
    half,
    is_infinite,
    natural,
    negate,
    power,
    root,
    times,
)
from derive.tree import nodes as t
from derive.tree.build import add, apply, multiply, number, subtract
from derive.tree.nodes import HALF, INFINITY, ONE, PI, TWO, ZERO, Expr, Symbol
from derive.tree.traversal import expand_names, rewrite, substitute

_MOST_GROWING_TERMS = 5
_AT_INFINITY = {"tanh": ONE, "erf": ONE, "atan": half(PI)}
"""Of odd functions."""


class Scale(NamedTuple):
    exponent: Expr = ZERO
    """A polynomial without a constant term."""
    power: Expr = ZERO
    logs: Expr = ZERO

    def raised(self, exponent: Expr) -> Scale:
        return Scale(*(times(exponent, each) for each in self))


class Lead(NamedTuple):
    """The coefficient times the scale, plus what is small beside the scale. The coefficient may well be 0."""

    coefficient: Expr
    scale: Scale = Scale()


def limit_at_infinity(body: Expr, x: Symbol, context: Context) -> Expr:
    """Of a scalar. The context knows nothing of x."""
    growth = _Growth(x, context.facts.given(t.Relation(">", x, ZERO)))
    body = expand_names(body)
    return context.attempt(lambda: growth.limit(body)) or growth.limit(growth.with_tails_apart(body, context))


class _Growth:
    def __init__(self, x: Symbol, facts: Facts) -> None:
        self.x, self.facts = x, facts

    def limit(self, expr: Expr) -> Expr:
        return self.end(self.lead(expr))

    def end(self, lead: Lead) -> Expr:
        if (direction := self.direction(lead.scale)) <= 0:
            return ZERO if direction else expand(lead.coefficient, self.facts)
        return INFINITY if self.sign(lead.coefficient) > 0 else MINUS_INFINITY

    def sign(self, value: Expr) -> int:
        if not (sign := self.facts.sign(value)):
            raise Stuck("a leading coefficient may be 0")
        return sign

    def direction(self, scale: Scale) -> int:
        """1 if the scale grows, −1 if it shrinks, and 0 if it is 1."""
        for part in (self.top(scale.exponent)[1], scale.power, scale.logs):
            if (value := expand(part, self.facts)) != ZERO:
                return self.sign(value)
        return 0

    def top(self, exponent: Expr) -> tuple[int, Expr]:
        """The degree and the leading coefficient."""
        return max((polynomial(exponent, self.x, self.facts) or {0: ZERO}).items()) if exponent != ZERO else (0, ZERO)

    def lead(self, expr: Expr) -> Lead:
        x = self.x
        match expr:
            case _ if x not in expr.free or expr == x:
                return Lead(ONE, Scale(power=ONE)) if expr == x else Lead(expr)
            case t.Neg(operand):
                return _product(Lead(number(-1)), self.lead(operand))
            case t.Add(terms):
                return reduce(self.sum, map(self.lead, terms))
            case t.Mul(factors) if all(each.shape.is_scalar for each in factors):
                return reduce(_product, map(self.lead, factors))
            case t.Div(above, below):
                return _product(self.lead(above), self.power(below, number(-1)))
            case t.Power(t.E, exponent):
                return self.exponential(exponent)
            case t.Power(base, exponent) if x in exponent.free:
                if self.sign(self.lead(base).coefficient) > 0:
                    return self.exponential(multiply(exponent, apply("log", base)))
            case t.Power(base, exponent):
                return self.power(base, exponent)
            case t.Apply("max" | "min" as name, (a, b)):
                return self.extreme(name, a, b)
            case t.Apply(name, (argument,)):
                return self.function(name, argument)
        raise Stuck("no leading term")

    def sum(self, left: Lead, right: Lead) -> Lead:
        if direction := self.direction(Scale(*map(subtract, left.scale, right.scale))):
            return left if direction > 0 else right
        return Lead(add(left.coefficient, right.coefficient), left.scale)

    def extreme(self, name: str, a: Expr, b: Expr) -> Lead:
        if sign := self.facts.sign(self.lead(subtract(a, b)).coefficient):
            return self.lead(a if (sign > 0) == (name == "max") else b)
        if any(map(is_infinite, ends := (self.limit(a), self.limit(b)))):
            raise Stuck("either may be the larger")
        return Lead(apply(name, *ends))

    def power(self, base: Expr, exponent: Expr) -> Lead:
        coefficient, scale = self.lead(base)
        is_whole = self.facts.integer(exponent)
        if not (is_whole and self.facts.nonnegative(exponent)):
            if not (self.facts.nonzero if is_whole else self.facts.positive)(coefficient):
                raise Stuck("a leading coefficient may be 0")
        return Lead(t.Power(coefficient, exponent), scale.raised(exponent))

    def function(self, name: str, argument: Expr) -> Lead:
        match name:
            case "exp" | "log":
                return self.exponential(argument) if name == "exp" else self.logarithm(argument)
            case "sqrt":
                return self.power(argument, HALF)
            case "phi":
                return self.lead(divide(exp(t.Neg(half(power(argument, 2)))), root(multiply(TWO, PI))))
        inner = self.lead(argument)
        if name == "abs":
            return inner._replace(coefficient=apply("abs", inner.coefficient))
        if name == "sign":
            return Lead(number(self.sign(inner.coefficient)))
        if name in ("floor", "ceil") and self.direction(inner.scale) > 0:
            return inner
        if is_infinite(end := self.end(inner)):
            return self.far_out(name, argument, end == INFINITY)
        if name not in ENTIRE:
            raise Stuck("the function may not be continuous there")
        if end == expand(apply(name, end), self.facts) == ZERO and self.direction(inner.scale):
            return _product(Lead(*SLOPES[name](ZERO)), inner)  # type: ignore[arg-type]
        return Lead(apply(name, end))

    def far_out(self, name: str, argument: Expr, rises: bool) -> Lead:
        match name:
            case "Phi":
                return Lead(ONE) if rises else self.lead(divide(apply("phi", argument), negate(argument)))
            case "sin" | "cos":
                return Lead(ZERO, Scale(logs=ONE))
            case "sinh" | "cosh":
                return self.lead(half((add if name == "cosh" else subtract)(exp(argument), exp(negate(argument)))))
            case _ if name in _AT_INFINITY:
                return Lead(_AT_INFINITY[name] if rises else negate(_AT_INFINITY[name]))
        raise Stuck("no leading term")

    def logarithm(self, argument: Expr) -> Lead:
        coefficient, scale = self.lead(argument)
        if self.sign(coefficient) < 0:
            raise Stuck("the logarithm of a negative number")
        if self.direction(scale):
            degree, top = self.top(scale.exponent)
            if degree:
                return Lead(top, Scale(power=number(degree)))
            return Lead(scale.power, Scale(logs=ONE))
        if expand(coefficient, self.facts) == ONE:
            return self.lead(expand(subtract(argument, ONE), self.facts))
        return Lead(apply("log", coefficient))

    def exponential(self, argument: Expr) -> Lead:
        """The argument's terms that grow must be known exactly, down to one that has a limit."""
        scale = Scale()
        for _ in range(_MOST_GROWING_TERMS):
            coefficient, own = lead = self.lead(argument)
            if self.direction(own) <= 0:
                return Lead(exp(self.end(lead)), scale)
            match self.top(own.exponent)[0], natural(expand(own.power, self.facts)), expand(own.logs, self.facts):
                case 0, int(degree), t.ZERO:
                    term = multiply(coefficient, power(self.x, degree))
                    scale = scale._replace(exponent=add(scale.exponent, term))
                case 0, 0, t.ONE:
                    term = multiply(coefficient, apply("log", self.x))
                    scale = scale._replace(power=add(scale.power, coefficient))
                case _:
                    break
            argument = expand(subtract(argument, term), self.facts)
        raise Stuck("no leading term")

    def with_tails_apart(self, expr: Expr, context: Context) -> Expr:
        """Multiplied out with each Φ and each log as its main part plus a tail, so that the main parts can cancel."""
        names = Names(expr, taken=context.taken())
        tails: dict[Symbol, Expr] = {}

        def apart(node: Expr) -> Expr:
            if not (isinstance(node, t.Apply) and node.function in ("Phi", "log") and self.x in node.free):
                return node
            argument = substitute(node.arguments[0], tails)
            main: Expr
            tail: Expr
            if node.function == "Phi":
                if self.limit(argument) != INFINITY:
                    return node
                main, tail = ONE, t.Neg(apply("Phi", negate(argument)))
            else:
                exponent, order, _ = self.lead(argument).scale
                main = add(exponent, times(order, apply("log", self.x)))
                tail = apply("log", expand(divide(argument, exp(main)), self.facts))
            if tail == apply("log", ONE):
                return main
            tails[symbol := names.variable()] = tail
            return add(main, symbol)

        return substitute(expand(rewrite(expand(expr, self.facts), apart), self.facts), tails)


def _product(left: Lead, right: Lead) -> Lead:
    return Lead(multiply(left.coefficient, right.coefficient), Scale(*map(add, left.scale, right.scale)))
