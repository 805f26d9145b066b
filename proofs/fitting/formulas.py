"""Arithmetic on columns, for --bind, --where and --censored. It is parsed and interpreted, never executed."""

import ast
import difflib
import re
from collections.abc import Callable
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from derive.rules.fitting.errors import FitError
from proofs.fitting.cells import MISSING
from proofs.fitting.tables import Table

_LONGEST = 20_000
_KEPT = r""""[^"]*"|'[^']*'|[<>=!]="""
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "log": np.log, "ln": np.log, "log10": np.log10, "log2": np.log2, "log1p": np.log1p, "exp": np.exp, "sqrt": np.sqrt,
    "abs": np.abs, "sin": np.sin, "cos": np.cos, "floor": np.floor, "min": np.minimum, "max": np.maximum,
    "present": lambda column: 1.0 - np.isnan(column).reshape(len(column), -1).any(axis=1),
}  # fmt: skip
_ARITIES = dict.fromkeys(_FUNCTIONS, 1) | {"min": 2, "max": 2}
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: np.add, ast.Sub: np.subtract, ast.Mult: np.multiply, ast.Div: np.divide, ast.Pow: np.power,
    ast.USub: np.negative, ast.UAdd: np.positive, ast.Not: lambda value: _decided(value == 0, value),
    ast.Eq: np.equal, ast.NotEq: np.not_equal, ast.Lt: np.less, ast.LtE: np.less_equal, ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
}  # fmt: skip
_SPELLINGS = {
    "=": "==",
    "^": "**",
    "&&": " and ",
    "&": " and ",
    "||": " or ",
    "|": " or ",
    "!": " not ",
    "<>": "!=",
    "..": "@",
}


class Column(NamedTuple):
    text: str
    values: Any
    sources: tuple[str, ...]
    """The table's columns that it is made of."""


def read_columns(text: str, table: Table) -> list[Column]:
    """`text` is a list of formulas with commas between them. `first..last` stands for a run of columns."""
    if text.strip() in table.columns:
        return [Column(text.strip(), table.numbers(text.strip()), (text.strip(),))]
    if len(text) > _LONGEST:
        raise FitError(f"a formula may have up to {_LONGEST:,} characters: name a run of columns as first..last")
    reader = _Reader(text, table)
    try:
        tree = ast.parse(reader.python.strip(), mode="eval").body
        with np.errstate(all="ignore"):
            return [
                column
                for item in (tree.elts if isinstance(tree, ast.Tuple) else [tree])
                for column in reader.columns(item)
            ]
    except (SyntaxError, RecursionError, MemoryError, OverflowError):
        raise reader.unreadable() from None
    except ValueError:
        raise FitError(f"the arrays in `{text}` have shapes that do not fit together") from None


class _Reader:
    def __init__(self, text: str, table: Table) -> None:
        self.text, self.table, self.names = text, table, list[str]()
        odd = sorted((name for name in table.columns if not re.fullmatch(r"[\d.]*", name)), key=len, reverse=True)
        headings = "".join(rf"{re.escape(name)}(?!\w|\.\w)|" for name in odd if name in text)
        pattern = rf"{_KEPT}|`(?P<quoted>[^`]*)`|(?<!\w)(?P<name>{headings}(?!))|\.\.|&&|\|\||<>|[=^&|!]"
        self.python = re.sub(pattern, self._spelt, text.replace("−", "-"))

    def _spelt(self, found: re.Match[str]) -> str:
        name = found["quoted"] if found["quoted"] is not None else found["name"]
        if name is None or (name in _FUNCTIONS and found.string[found.end() :].startswith("(")):
            return _SPELLINGS.get(found[0], found[0])
        self.names.append(name)
        return f" _{len(self.names) - 1}_ "

    def unreadable(self) -> FitError:
        return FitError(
            f"cannot read `{self.text[:80]}`: it may use columns, numbers, + - * / ^, comparisons, and, or, not, "
            f"and the functions {', '.join(_FUNCTIONS)}"
        )

    def columns(self, node: ast.expr) -> list[Column]:
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.MatMult):
            order = list(self.table.columns)
            first, last = sorted(order.index(self._column(end)) for end in (node.left, node.right))
            return [Column(name, self.table.numbers(name), (name,)) for name in order[first : last + 1]]
        text = re.sub(r"\b_(\d+)_\b", lambda found: self.names[int(found[1])], ast.unparse(node))
        values = self._value(node)
        sources = [self._heading(each) for each in ast.walk(node) if isinstance(each, ast.Name)]
        return [
            Column(
                text.replace("**", "^").replace("==", "="),
                values,
                tuple(each for each in sources if each in self.table.columns),
            )
        ]

    def _heading(self, node: ast.Name) -> str:
        """Capitals do not matter where they tell no two columns apart."""
        place = re.fullmatch(r"_(\d+)_", node.id)
        name = self.names[int(place[1])] if place and int(place[1]) < len(self.names) else node.id
        alike = [each for each in self.table.columns if each.lower() == name.lower()]
        return alike[0] if len(alike) == 1 else name

    def _column(self, node: ast.expr) -> str:
        if not isinstance(node, ast.Name):
            raise self.unreadable()
        if (name := self._heading(node)) not in self.table.columns:
            names = list(self.table.columns)
            close = difflib.get_close_matches(name, names, 1)
            listed = ", ".join(names[:12]) + ", …" * (len(names) > 12)
            raise FitError(
                f"{self.table.title} has no column {name}; "
                + (f"did you mean {close[0]}?" if close else f"it has {listed}")
            )
        return name

    def _value(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant(int() | float() as number):
                return np.float64(number)
            case ast.Name():
                return self.table.numbers(self._column(node))
            case ast.BinOp(left, operator, right) if type(operator) in _OPERATORS:
                return _OPERATORS[type(operator)](self._value(left), self._value(right))
            case ast.UnaryOp(operator, operand) if type(operator) in _OPERATORS:
                return _OPERATORS[type(operator)](self._value(operand))
            case ast.Compare(left, operators, rest) if all(type(each) in _OPERATORS for each in operators):
                return _all([self._compared(*each) for each in zip([left, *rest], operators, rest, strict=False)])
            case ast.BoolOp(ast.And(), operands):
                return _all([self._value(each) for each in operands])
            case ast.BoolOp(ast.Or(), operands):
                return 1 - _all([_OPERATORS[ast.Not](self._value(each)) for each in operands])
            case ast.Call(ast.Name(name), arguments, []) if len(arguments) == _ARITIES.get(name):
                return _FUNCTIONS[name](*map(self._value, arguments))
        raise self.unreadable()

    def _compared(self, left: ast.expr, operator: ast.cmpop, right: ast.expr) -> Any:
        if isinstance(operator, ast.Eq | ast.NotEq) and (word := self._word(left, right)) is not None:
            has_word = self._has_word(self._column(left), word.lower())
            return has_word if isinstance(operator, ast.Eq) else 1 - has_word
        sides = self._value(left), self._value(right)
        return _decided(_OPERATORS[type(operator)](*sides), *sides)

    def _has_word(self, name: str, word: str) -> np.ndarray:
        """1 or 0, or NaN where the cell is missing."""
        cells = self.table.texts(name)
        spelt = {cell: cell.rstrip("\0").lower() for cell in dict.fromkeys(cells)}
        if word not in spelt.values() and not self.table.is_new:
            listed = ", ".join(list(dict.fromkeys(spelt.values()))[:8])
            raise FitError(f'no row has {name} = "{word}"; its values are {listed}')
        truths = {cell: 1.0 if each == word else np.nan if each in MISSING else 0.0 for cell, each in spelt.items()}
        return np.array([truths[cell] for cell in cells])

    def _word(self, left: ast.expr, right: ast.expr) -> str | None:
        """The text that a column is compared with: in quotes, or bare if no column has that name."""
        match right:
            case ast.Constant(str() as word):
                return word
            case ast.Name() if isinstance(left, ast.Name) and self._heading(right) not in self.table.columns:
                return self._heading(right)
        return None


def _decided(truth: Any, *operands: Any) -> Any:
    """1 or 0, or NaN where an operand is missing."""
    return np.where(reduce(np.logical_or, map(np.isnan, operands)), np.nan, truth)


def _all(truths: list[Any]) -> Any:
    """One false operand settles it, though another be missing."""
    return np.where(reduce(np.logical_or, (each == 0 for each in truths)), 0.0, _decided(1.0, *truths))
