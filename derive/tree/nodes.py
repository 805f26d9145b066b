"""The closed set of nodes.

Every value has a shape (rows, columns) whose sizes are themselves expressions: a scalar is 1 × 1, a vector d × 1 and
a transposed vector 1 × d. Indices count from 1. Nodes are inert: each operation on them is a table in its own module.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from fractions import Fraction
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import Any, ClassVar, Generic, Literal, NamedTuple, TypeVar, dataclass_transform


class Span(NamedTuple):
    """The characters `start:end` of the text that a node was read from."""

    start: int
    end: int


class Shape(NamedTuple):
    rows: Expr
    columns: Expr

    @property
    def is_scalar(self) -> bool:
        return self == SCALAR

    @property
    def is_vector(self) -> bool:
        """A column that is not a scalar."""
        return self.rows != ONE and self.columns == ONE

    @property
    def is_row(self) -> bool:
        return self.rows == ONE and self.columns != ONE

    @property
    def is_matrix(self) -> bool:
        return self.rows != ONE and self.columns != ONE

    @property
    def axes(self) -> tuple[Expr, ...]:
        """The size of each index that an entry takes."""
        return tuple(size for size in self if size != ONE)


_Class = TypeVar("_Class", bound=type)
_Value = TypeVar("_Value")


@dataclass_transform(frozen_default=True, eq_default=False, field_specifiers=(field,))
def node(cls: _Class) -> _Class:
    made: Any = dataclass(frozen=True, eq=False, repr=False)(cls)
    made.field_names = tuple(each.name for each in fields(made) if each.name != "span")
    return made


class kept(Generic[_Value]):
    """`functools.cached_property` without its lock, which before Python 3.12 all threads and instances share."""

    def __init__(self, compute: Callable[[Any], _Value]) -> None:
        self.compute, self.name = compute, compute.__name__

    def __get__(self, instance: Any, owner: type) -> _Value:
        value = instance.__dict__[self.name] = self.compute(instance)
        return value


@node
class Expr:
    """Equal when built alike, wherever in the source they stood."""

    span: Span | None = field(default=None, kw_only=True)

    field_names: ClassVar[tuple[str, ...]]
    """The fields that make up a node's meaning, in the order of its constructor."""
    scoped: ClassVar[tuple[str, ...]] = ()
    """The fields in which the symbols of `binds` are bound."""

    @property
    def binds(self) -> tuple[Symbol, ...]:
        return ()

    @kept
    def parts(self) -> tuple[Any, ...]:
        return tuple(map(self.__dict__.__getitem__, self.field_names))

    @kept
    def inside(self) -> tuple[Expr, ...]:
        """The nodes directly inside, with the sizes of symbols among them."""
        return tuple(nodes_in(self.parts))

    @kept
    def descendants(self) -> tuple[Expr, ...]:
        """Each distinct node inside, at any depth, parents first."""
        seen, found, pending = {self}, [], [self]
        while pending:
            found.append(current := pending.pop())
            for child in reversed(current.inside):
                if child not in seen:
                    seen.add(child)
                    pending.append(child)
        return tuple(found[1:])

    @kept
    def shape(self) -> Shape:
        return _shapes().shape_of(self)

    @kept
    def free(self) -> frozenset[Symbol]:
        """The symbols that the value depends on, sizes included."""
        if not (bound := self.binds):
            return _NO_SYMBOLS.union(*[child.free for child in self.inside], [self] if type(self) is Symbol else ())
        found: set[Symbol] = set()
        for name, part in zip(self.field_names, self.parts, strict=True):
            for child in nodes_in((part,)):
                found.update(child.free.difference(bound) if name in self.scoped else child.free)
        return frozenset(found)

    @kept
    def kinds(self) -> frozenset[type[Expr]]:
        """Of this node and of all inside it."""
        return frozenset([type(self)]).union(*[child.kinds for child in self.inside])

    @kept
    def misfit(self) -> Expr | None:
        """A node whose operands' shapes do not fit, if there is one."""
        return _shapes().find_misfit(self)

    @kept
    def _hash(self) -> int:
        return hash((type(self).__name__, self.parts))

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return self is other or (type(other) is type(self) and self._hash == other._hash and self.parts == other.parts)

    def __ne__(self, other: object) -> bool:
        return self is not other and (type(other) is not type(self) or not self == other)

    def __getstate__(self) -> dict[str, Any]:
        # A cached hash is valid in one process only.
        return {name: getattr(self, name) for name in (*self.field_names, "span")}

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(map(repr, self.parts))})"


def nodes_in(parts: tuple[Any, ...]) -> list[Expr]:
    found: list[Expr] = []
    for part in parts:
        if isinstance(part, Expr):
            found.append(part)
        elif isinstance(part, tuple) and part:
            found += nodes_in(part)
    return found


@cache
def _shapes() -> ModuleType:
    """Late, since it builds nodes itself."""
    return import_module("derive.tree.shapes")


_NO_SYMBOLS: frozenset[Symbol] = frozenset()


# Leaves


@node
class Number(Expr):
    value: Fraction

    # Fractions are slow to hash and to compare.
    @kept
    def ratio(self) -> tuple[int, int]:
        return self.value.as_integer_ratio()

    @kept
    def _hash(self) -> int:
        return hash(self.ratio)

    __hash__ = Expr.__hash__

    def __eq__(self, other: object) -> bool:
        return type(other) is Number and self.ratio == other.ratio


@node
class Constant(Expr):
    name: Literal["pi", "e", "infinity"]


@node
class Symbol(Expr):
    """A variable, named by its LaTeX. `axes` is (), (length,) or (rows, columns).

    Scalars with one or two indices (x_i, r_{ik}) are the entries of a vector or a matrix. Any other indexed
    collection has its index ranges in `family`, and `axes` describes one member. A family stands unindexed only as
    the variable of an `Optimum`, or as a whole item of a `Law` or a `Density`.
    """

    name: str
    axes: tuple[Expr, ...] = ()
    family: tuple[Expr, ...] = ()
    origin: int = 1
    """What the user calls the first index. The tree counts from 1, so only the reader and the printer look here."""


@node
class Identity(Expr):
    size: Expr


@node
class Filled(Expr):
    """The array of zeros or of ones."""

    value: Literal[0, 1]
    rows: Expr
    columns: Expr


@node
class Named(Expr):
    """A use of a definition, the user's or a built-in one. It means `body`; the rest is how it is written.

    `body` has the indices and arguments already put in. `closure` names the other symbols that it mentions: once
    one of those is replaced, the name no longer applies.
    """

    name: str
    indices: tuple[Expr, ...]
    arguments: tuple[Expr, ...]
    body: Expr
    closure: frozenset[str] = frozenset()


# Arithmetic


@node
class Add(Expr):
    """Terms of one shape."""

    terms: tuple[Expr, ...]


@node
class Neg(Expr):
    operand: Expr


@node
class Mul(Expr):
    """Multiplied from left to right: by scaling where one side is a scalar, else as matrices."""

    factors: tuple[Expr, ...]


@node
class Div(Expr):
    """Entry by entry; either side may be a scalar."""

    numerator: Expr
    denominator: Expr


@node
class Power(Expr):
    """A matrix power (−1 is the inverse) where the base is a matrix, else entry by entry."""

    base: Expr
    exponent: Expr


@node
class Apply(Expr):
    """One of `functions.FUNCTIONS`, entry by entry; scalar arguments broadcast."""

    function: str
    arguments: tuple[Expr, ...]


@node
class Cases(Expr):
    """The value beside the first condition that holds, else `otherwise`, else undefined."""

    conditions: tuple[Expr, ...]
    values: tuple[Expr, ...]
    otherwise: Expr | None


@node
class Indicator(Expr):
    condition: Expr


@node
class Reduce(Expr):
    """Over the integers from `lower` to `upper`, either of which may be infinite. An empty sum is 0."""

    operation: Literal["sum", "product", "max", "min"]
    index: Symbol
    lower: Expr
    upper: Expr
    body: Expr

    scoped = ("index", "body")

    @property
    def binds(self) -> tuple[Symbol, ...]:
        return (self.index,)


# Arrays


@node
class Index(Expr):
    """A member of a family (one index for each of `base.family`), else an entry (one for each of the shape's axes)."""

    base: Expr
    indices: tuple[Expr, ...]


@node
class Slice(Expr):
    """A row (1 × n) or a column of a matrix."""

    base: Expr
    kind: Literal["row", "column"]
    index: Expr


@node
class Tabulate(Expr):
    """The vector (one index) or the matrix (two) whose entries are the scalar `body`."""

    indices: tuple[Symbol, ...]
    sizes: tuple[Expr, ...]
    body: Expr

    scoped = ("indices", "body")

    @property
    def binds(self) -> tuple[Symbol, ...]:
        return self.indices


@node
class Block(Expr):
    """A matrix written out, of entries or of blocks."""

    rows: tuple[tuple[Expr, ...], ...]


@node
class Transpose(Expr):
    operand: Expr


@node
class Trace(Expr):
    operand: Expr


@node
class Det(Expr):
    operand: Expr


@node
class Diag(Expr):
    """The diagonal matrix of a vector."""

    operand: Expr


@node
class Vec(Expr):
    """The columns, stacked."""

    operand: Expr


@node
class Hadamard(Expr):
    left: Expr
    right: Expr


@node
class Kronecker(Expr):
    left: Expr
    right: Expr


@node
class Norm(Expr):
    """The p-norm of all entries, so order 2 is Frobenius' for a matrix. The order may be infinite."""

    operand: Expr
    order: Expr


@node
class Eigenvalue(Expr):
    """Of a symmetric matrix, largest first; undefined for any other matrix."""

    operand: Expr
    index: Expr


# Calculus


@node
class Function(Expr):
    """An arbitrary smooth function (or a family of them), with its values between `lower` and `upper`."""

    name: str
    inputs: tuple[tuple[Expr, ...], ...]
    """The axes of each argument."""
    output: tuple[Expr, ...] = ()
    lower: Expr | None = None
    upper: Expr | None = None
    family: tuple[Expr, ...] = ()


@node
class Call(Expr):
    """A function of one scalar may have `primes`, and applies to each entry of an array."""

    function: Function
    indices: tuple[Expr, ...]
    arguments: tuple[Expr, ...]
    primes: int = 0


@node
class Derivative(Expr):
    """A gradient has the variable's shape, a Jacobian a row for each output, and a Hessian is two of these nodes.

    The variable is a `Symbol`, an `Index` of one, or a compound that `variables.isolate` turns into a symbol (σ²).
    Entries are moved one at a time, whatever the hypotheses say; `symmetric` then takes the symmetric part.
    """

    body: Expr
    variable: Expr
    symmetric: bool = False


@node
class At(Expr):
    """`body` where `variable` has `value`."""

    body: Expr
    variable: Symbol
    value: Expr

    scoped = ("body", "variable")

    @property
    def binds(self) -> tuple[Symbol, ...]:
        return (self.variable,)


@node
class Integral(Expr):
    """From `lower` to `upper`, or without them over all values (of any shape) that satisfy `domain`."""

    body: Expr
    variable: Symbol
    lower: Expr | None = None
    upper: Expr | None = None
    domain: tuple[Expr, ...] = ()

    scoped = ("body", "variable", "domain")

    @property
    def binds(self) -> tuple[Symbol, ...]:
        return (self.variable,)


@node
class Limit(Expr):
    body: Expr
    variable: Symbol
    point: Expr
    side: Literal["both", "above", "below"] = "both"
    integer: bool = False
    """The variable runs through integers only."""

    scoped = ("body", "variable")

    @property
    def binds(self) -> tuple[Symbol, ...]:
        return (self.variable,)


@node
class Optimum(Expr):
    """The best value of `body`, or with `argument` the point that gives it.

    Variables are as in `Derivative`. They range over what satisfies both `constraints`, which the user wrote under
    the operator, and `domain`, the hypotheses that mention them. Where a variable is one member or entry, the others
    keep their values. The `argument` of several variables is a whole side of a claim, and the other is a `Group`.
    """

    sense: Literal["max", "min"]
    argument: bool
    variables: tuple[Expr, ...]
    body: Expr
    constraints: tuple[Expr, ...] = ()
    domain: tuple[Expr, ...] = ()

    scoped = ("variables", "body", "constraints", "domain")

    @property
    def binds(self) -> tuple[Symbol, ...]:
        bases = (each.base if isinstance(each, Power) else each for each in self.variables)
        return tuple(base for base in bases if isinstance(base, Symbol))


@node
class Group(Expr):
    """A tuple (a, b)."""

    items: tuple[Expr, ...]


# Probability. A `Distribution` or a `Law` has the shape of one of its values.


@node
class Distribution(Expr):
    """One of `distributions.DISTRIBUTIONS`; undefined where the parameters are not valid."""

    name: str
    parameters: tuple[Expr, ...]


@node
class Draw(Expr):
    """`target ~ distribution`, given the random symbols in the parameters, independently for each index in 1…size.

    The target is a symbol, or that symbol indexed by exactly `indices`.
    """

    target: Expr
    distribution: Distribution
    indices: tuple[Symbol, ...] = ()
    sizes: tuple[Expr, ...] = ()

    scoped = ("target", "distribution", "indices")

    @property
    def binds(self) -> tuple[Symbol, ...]:
        return self.indices

    @property
    def symbol(self) -> Symbol:
        symbol = self.target.base if isinstance(self.target, Index) else self.target
        assert isinstance(symbol, Symbol)
        return symbol


@node
class Law(Expr):
    """The joint distribution of `values` under `model`, given that `events` happen and `observed` equal `at`.

    The model has the draws that matter, parents first, and binds their symbols everywhere except in `at`. So in
    p(w | t), `observed` is (t,), the random variable, and `at` is (t,), the free symbol for its value.
    """

    values: tuple[Expr, ...]
    model: tuple[Draw, ...]
    events: tuple[Expr, ...] = ()
    observed: tuple[Expr, ...] = ()
    at: tuple[Expr, ...] = ()

    scoped = ("values", "model", "events", "observed")

    @property
    def binds(self) -> tuple[Symbol, ...]:
        return tuple(draw.symbol for draw in self.model)


@node
class Density(Expr):
    """The density or the mass at a point, which has one item for each of a law's values. 0 off the support."""

    distribution: Distribution | Law
    at: tuple[Expr, ...]


@node
class Expectation(Expr):
    """The mean of a law's one value. A probability is the expectation of an `Indicator`."""

    law: Law


@node
class Covariance(Expr):
    """Of a law's two values, or of its one value with itself: the variance."""

    law: Law


@node
class Entropy(Expr):
    """For a conditional law, the entropy at the observed values."""

    distribution: Distribution | Law


@node
class Divergence(Expr):
    """Kullback–Leibler: the mean of log(left / right) under `left`."""

    left: Distribution | Law
    right: Distribution | Law


# Conditions


Comparison = Literal["=", "!=", "<", "<=", ">", ">=", "succ", "succeq"]


@node
class Relation(Expr):
    """Holds for every entry, and a scalar side broadcasts; `!=` is the negation of `=`.

    `succ` and `succeq` say that left − right is symmetric and positive (semi)definite.
    """

    operator: Comparison
    left: Expr
    right: Expr


@node
class Belongs(Expr):
    """Every entry is an integer, or the entries are positive and sum to 1."""

    value: Expr
    collection: Literal["integers", "simplex"]


@node
class OneOf(Expr):
    """Every entry equals one of the scalar options."""

    value: Expr
    options: tuple[Expr, ...]


@node
class Logic(Expr):
    operator: Literal["and", "or", "not"]
    operands: tuple[Expr, ...]


@node
class ForAll(Expr):
    index: Symbol
    lower: Expr
    upper: Expr
    condition: Expr

    scoped = ("index", "condition")

    @property
    def binds(self) -> tuple[Symbol, ...]:
        return (self.index,)


ZERO, ONE, TWO, HALF = (Number(Fraction(value)) for value in (0, 1, 2, "1/2"))
PI, E, INFINITY = Constant("pi"), Constant("e"), Constant("infinity")
SCALAR = Shape(ONE, ONE)
