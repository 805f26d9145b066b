"""Scalar operations as Python expressions. How an operand is addressed is up to the caller."""

import ast
from collections.abc import Callable, Collection
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from typing import NamedTuple
from zlib import crc32

from numeric.codegen.planning.steps import is_host
from numeric.codegen.terms.core import HALF, Term
from numeric.codegen.terms.kernels import DEFINITIONS
from numeric.codegen.terms.operations import OPERATIONS

LIBRARIES = {"numpy": "np", "numba": "np", "jax": "jnp", "torch": "torch"}
_MIRRORED = {"<": "{1} > {0}", "<=": "{1} >= {0}", "==": "{1} == {0}"}
_LOOSE, _SUM, _PRODUCT, _POWER, _ATOM = range(5)


class Code(NamedTuple):
    text: str
    binding: int = _ATOM

    def within(self, binding: int) -> str:
        return self.text if self.binding >= binding else f"({self.text})"

    @property
    def enclosed(self) -> str:
        return self.within(_ATOM)


def constant_name(polynomial: Term) -> str:
    name, coefficients = polynomial.data
    return f"_{name.upper()}" + (f"_{crc32(repr(coefficients).encode()):08X}" if name == "series" else "")


def literal(value: Fraction, integers: bool = False) -> Code:
    if value.denominator == 1 and (integers or abs(value) >= 10**300):
        text = str(value) if integers else f"{'-' * (value < 0)}math.inf"
    elif (
        value.denominator > 1
        and max(abs(value.numerator), value.denominator) < 10**6
        and Fraction(repr(float(value))) != value
    ):
        return Code(f"{value.numerator} / {value.denominator}", _PRODUCT)
    else:
        text = repr(float(value))
    return Code(text, _PRODUCT if value < 0 else _ATOM)


def can_spell(term: Term, target: str) -> bool:
    return all(op not in OPERATIONS or op in DEFINITIONS or OPERATIONS[op].spelling(target) for op in term.ops)


@dataclass(frozen=True)
class Expressions:
    target: str
    sizes: Collection[str]
    operand: Callable[[Term], str]
    integers: bool = False
    widens: bool = False
    """The operands may be long doubles, which SciPy does not take."""

    def text(self, term: Term) -> str:
        return self.code(term).text

    def array(self, term: Term) -> Code:
        """PyTorch's functions take no plain numbers."""
        return self._floats(term) if self.target == "torch" and is_host(term, self.sizes) else self.code(term)

    def _floats(self, term: Term) -> Code:
        return Code(f"_floats({self.text(term)})")

    def code(self, term: Term) -> Code:
        match term.op:
            case "number":
                return literal(term.data, self.integers)
            case "input":
                return Code(term.data.name)
            case "stored":
                return Code(self.operand(term))
            case "hold":
                return self.code(term.args[0])
            case "add":
                return self._sum(term)
            case "mul":
                return self._product(term)
        return self._call(term)

    def _sum(self, term: Term) -> Code:
        addends = [self.code(addend) for addend in term.args]
        negated = term.args[0].coefficient == -1 and not term.args[0].is_constant
        if addends[0].text.startswith("-") and (negated or not addends[1].text.startswith("-")):  # saves a negation
            addends[:2] = addends[1::-1]
        rest = (each.within(_PRODUCT) for each in addends[1:])
        return Code(
            addends[0].within(_SUM) + "".join(f" - {each[1:]}" if each[0] == "-" else f" + {each}" for each in rest),
            _SUM,
        )

    def _product(self, term: Term) -> Code:
        roots = [power for _, power in term.factors if power.denominator == 2]
        if term.is_constant and roots and term.bounds.nonzero:  # the canonical √2 / (2 √π) as √(1 / 2π)
            root = self._call(Term("sqrt", (term**2,)))
            return root if term.bounds.nonnegative else Code(f"-{root.text}", _PRODUCT)
        above = [self._power(base, power) for base, power in term.factors if power > 0]
        below = [self._power(base, -power) for base, power in term.factors if power < 0]
        if abs(term.coefficient) != 1 or not above:
            above.insert(0, literal(abs(term.coefficient), self.integers))
        text = " * ".join([above[0].within(_PRODUCT), *(each.within(_POWER) for each in above[1:])])
        text += "".join(f" / {each.within(_POWER)}" for each in below)
        if term.coefficient < 0:
            text = text[1:] if text[0] == "-" else f"-{text}"
        return Code(text, _PRODUCT)

    def _power(self, base: Term, power: Fraction) -> Code:
        if power == 1:
            return self.code(base)
        if power == HALF:
            return self._call(Term("sqrt", (base,)))
        # A power of a size soon passes 64 bits: JAX and PyTorch refuse such an integer, and Numba wraps it round.
        as_float = self.target != "numpy" and not self.integers and is_host(base, self.sizes)
        text, exponent = self.code(base).within(_ATOM), literal(power, integers=not as_float).within(_ATOM)
        return Code(f"{text}**{exponent}" if text.isidentifier() else f"{text} ** {exponent}", _POWER)

    def _call(self, term: Term) -> Code:
        operation = OPERATIONS[term.op]
        decided = term.op in ("where", "piecewise") and is_host(term.args[0], self.sizes)
        plain = operation.spelling("python") if is_host(term, self.sizes) or decided else None
        template = plain or operation.spelling(self.target) or f"_{term.op}({{0}})"
        if term.op in _MIRRORED and term.args[0].is_constant:  # the constant reads better on the right
            template = _MIRRORED[term.op]
        argument = self.code if plain or "(" not in template else self.array
        argument = self._floats if self.widens and "special." in template else argument
        if term.op == "polynomial":
            args = [self.text(term.args[0]), constant_name(term)]
        elif term.op == "polygamma":
            args = [str(term.args[0].data), argument(term.args[1]).text]
        else:
            codes = [argument(arg) for arg in term.args]
            whole = [
                any(f"{a}{{{place}}}{b}" in template for a in ("(", ", ") for b in ",)") for place in range(len(codes))
            ]
            tight = _SUM if " if " in template or term.op in ("<", "<=", "==") else _ATOM
            args = [code.text if alone else code.within(tight) for code, alone in zip(codes, whole, strict=True)]
        return Code(template.format(*args, xp=LIBRARIES[self.target]), _binding(template))


@cache
def _binding(template: str) -> int:
    outermost = ast.parse(template.format("x", "y", "z", xp="xp"), mode="eval").body
    if isinstance(outermost, ast.BinOp) and isinstance(outermost.op, ast.Mult | ast.Pow):
        return _PRODUCT
    return _ATOM if isinstance(outermost, ast.Call | ast.Attribute | ast.Constant) else _LOOSE
