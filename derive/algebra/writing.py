"""From a normal form back to a tree, term by term."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from fractions import Fraction

from derive.algebra.entrywise import as_array
from derive.algebra.normal import powers, products, signs, sums, words
from derive.algebra.normal.polynomial import (
    ONE,
    UNIT,
    Atom,
    Factors,
    Kind,
    Poly,
    Rational,
    Word,
    by_part,
    constant,
    letters_of,
    monomial,
    single,
    total,
    without,
)
from derive.algebra.normal.ring import Ring
from derive.tree import build
from derive.tree import nodes as t
from derive.tree.nodes import SCALAR, Expr, Shape, Symbol
from derive.tree.shapes import is_entrywise
from derive.tree.sizes import canonical_size
from derive.tree.traversal import fresh_name, names_in, substitute, walk

_COMPARISONS: dict[str, t.Comparison] = {"zero": "=", "above": ">", "from": ">="}
_PLACES = {Kind.PRIME: 0, Kind.PI: 1, Kind.SYMBOL: 2, Kind.INDEX: 3, Kind.GROUP: 5, Kind.LOG: 7, Kind.SUM: 9}
"""The order of factors in a product; anything else has 6."""


class Writer:
    """Names its indices as the `sources` do, and unlike any of their free symbols."""

    def __init__(self, ring: Ring, sources: Iterable[Expr]) -> None:
        self.ring = ring
        whole = t.Group(tuple(sources))
        nodes = list(walk(whole))
        self.taken = {each.name for each in (*whole.free, *nodes) if each in whole.free or isinstance(each, t.Named)}
        self.taken |= {each.name for each in nodes if isinstance(each, t.Function)}
        self.taken |= {leaf.args[0].name for value in ring.known.values.values() for leaf in value.leaves}
        self.habits = [(each.upper, each.index.name) for each in nodes if isinstance(each, t.Reduce)]
        self.indices: dict[Atom, Symbol] = {}
        self.done: dict[object, Expr] = {}

    def __call__(self, poly: Poly, shape: Shape = SCALAR) -> Expr:
        if not poly:
            return build.zeros(shape)
        key = poly, shape, tuple(self.indices.items())
        if key not in self.done:
            self.done[key] = self.sum(poly, shape)
        return self.done[key]

    def sum(self, poly: Poly, shape: Shape) -> Expr:
        if (explicit := self.explicit(poly, shape)) is not None:
            return explicit
        return added([self.term(factors, part, coefficient, shape) for (factors, part), coefficient in ordered(poly)])

    def explicit(self, poly: Poly, shape: Shape) -> Expr | None:
        """An array that is given by its entries or by its blocks."""
        letters = [letters_of(part) for _, part in poly]
        if not any(letters):
            return None
        frames = []
        for side, end in zip(shape, (0, -1), strict=True):
            ends = [word[end] for word in letters if word]
            if all(x.kind is Kind.EMBED and x.args[0] == ends[0].args[0] and x.args[2] == bool(end) for x in ends):
                sizes = ends[0].args[0]
                frames.append([(words.embedding(self.ring, sizes, k), self.size(size)) for k, size in enumerate(sizes)])
            elif isinstance(side, t.Number) and all(_is_unit(x) and x.args[0][0].value for x in ends):
                length = constant(side.value)
                frames.append([(words.unit(self.ring, constant(k + 1), length), t.ONE) for k in range(int(side.value))])
            else:
                frames.append([(ONE, side)])
        if len(frames[0]) == len(frames[1]) == 1:
            return None

        def block(left: Poly, right: Poly, own: Shape) -> Expr:
            return self(products.product(self.ring, (words.transposed(self.ring, left), poly, right)), own)

        return t.Block(tuple(tuple(block(a, b, Shape(m, n)) for b, n in frames[1]) for a, m in frames[0]))

    def size(self, poly: Poly) -> Expr:
        return canonical_size(Writer.sum(self, poly, SCALAR)) if poly else t.ZERO

    def square(self, size: Poly) -> Shape:
        return Shape(self.size(size), self.size(size))

    def named(self, index: Atom) -> Symbol:
        taken = self.taken.union(each.name for each in self.indices.values())
        size = self.size(sums.size_of(index))
        usual = [name for upper, name in self.habits if upper == size and name not in taken]
        self.indices[index] = Symbol(usual[0] if usual else fresh_name(taken, "ijklmrs"))
        return self.indices[index]

    @contextmanager
    def inside(self, *indices: Atom) -> Iterator[tuple[Symbol, ...]]:
        """Names for the indices of a sum, while its body is written."""
        outer = dict(self.indices)
        try:
            yield tuple(map(self.named, indices))
        finally:
            self.indices = outer

    # Products

    def term(self, factors: Factors, part: Atom, coefficient: Rational, shape: Shape) -> Expr:
        return self.product(factors, coefficient, [] if shape.is_scalar else [self.part(part, shape)])

    def product(self, factors: Factors, coefficient: Rational, last: list[Expr]) -> Expr:
        above, below, after = [], [], []
        for base, exponent in self.powers(factors):
            if exponent.value is not None and exponent.value < 0:
                below.append(self.power(base, -exponent))
            else:
                is_last = isinstance(base, t.Reduce | t.Indicator) or base == t.E or _is_function(base)
                (after if is_last else above).append(self.power(base, exponent))
        size = Fraction(abs(coefficient))
        if size.denominator > 1 and not above and not below and not after and not last:
            return _signed(t.Div(t.Number(Fraction(size.numerator)), t.Number(Fraction(size.denominator))), coefficient)
        top, bottom = t.Number(Fraction(size.numerator)), multiplied([t.Number(Fraction(size.denominator)), *below])
        if bottom == t.ONE:
            return _signed(multiplied([top, *above, *after, *last]), coefficient)
        if any(not isinstance(each, Symbol | t.Constant) for each in below) and not last:
            above, after = above + after, []
        return _signed(multiplied([t.Div(multiplied([top, *above]), bottom), *after, *last]), coefficient)

    def powers(self, factors: Factors) -> list[tuple[Expr, Poly]]:
        """Bases with their exponents: exp(a log x) is xᵃ again, and bases with one exponent are joined."""
        exponents: dict[Atom | Poly, Poly] = {}
        exponential = total(monomial(a.args[0], UNIT, own) for a, own in factors if a.kind is Kind.EXP)
        rest, products_over = Poly(), Poly()
        for (inner, _), coefficient in exponential.items():
            logs = [pair for pair in inner if pair[0].kind is Kind.LOG]
            if len(logs) == 1 and logs[0][1] == 1:
                base = self.size_atom(logs[0][0].args[0])
                exponents[base] = exponents.get(base, Poly()) + monomial(without(inner, logs[0][0]), UNIT, coefficient)
            else:
                (products_over if any(own == 1 and _sums_logs(a) for a, own in inner) else rest)[inner, UNIT] = (
                    coefficient
                )
        for atom, own in factors:
            if atom.kind is Kind.POWER:
                key = atom.args[0].atom or atom.args[0]
                exponents[key] = exponents.get(key, Poly()) + monomial(atom.args[1], UNIT, own)
        for atom, own in factors:
            if atom.kind not in (Kind.EXP, Kind.POWER):
                size = self.ring.atoms.get((Kind.ABS, (atom,)))
                joins = size is not None and own % 2 == 0 and (size in exponents or size in dict(factors))
                key = size if joins and size is not None else atom.args[0] if atom.kind is Kind.GROUP and atom.args[0] in exponents else atom  # fmt: skip
                exponents[key] = exponents.get(key, Poly()).shifted(own)
        found = self.joined({key: exponent for key, exponent in exponents.items() if exponent})
        if products_over and (gathered := sums.under_one_sum(self.ring, products_over)) is not None:
            index, body, others = gathered
            found.append((self.reduction("product", index, powers.exp(self.ring, body), SCALAR), ONE))
            rest += others
        return found + [(t.E, rest)] * bool(rest)

    def joined(self, exponents: dict[Atom | Poly, Poly]) -> list[tuple[Expr, Poly]]:
        groups: dict[object, list[Expr]] = {}
        for key in sorted(
            exponents, key=lambda key: (_PLACES.get(key.kind, 6), key) if isinstance(key, Atom) else (5, 0)
        ):
            exponent = exponents[key]
            whole = exponent.value is not None and exponent.value.denominator == 1
            alone = whole or isinstance(key, Poly) or signs.of_atom(self.ring, key) & signs.NEGATIVE
            groups.setdefault((exponent, key if alone else None), []).append(
                self.atom(key) if isinstance(key, Atom) else self(key)
            )
        return [(multiplied(bases), key[0]) for key, bases in groups.items()]  # type: ignore[index]

    def power(self, base: Expr, exponent: Poly) -> Expr:
        if exponent == ONE:
            return base
        if base == t.E:
            return build.apply("exp", self(exponent))
        if exponent.value is not None and (norm := _as_norm(base)) is not None and exponent.value.denominator == 2:
            return self.power(norm, exponent.scaled(2))
        return build.apply("sqrt", base) if exponent.value == Fraction(1, 2) else t.Power(base, self(exponent))

    def size_atom(self, atom: Atom) -> Atom:
        return self.ring.atom(Kind.ABS, atom) if signs.of_atom(self.ring, atom) & signs.NEGATIVE else atom

    # Scalars

    def atom(self, atom: Atom) -> Expr:
        args = atom.args
        match atom.kind:
            case Kind.SYMBOL:
                return args[0]
            case Kind.INDEX:
                return self.indices[atom]
            case Kind.PI:
                return t.PI
            case Kind.PRIME:
                return build.number(args[0])
            case Kind.GROUP:
                return self(args[0])
            case Kind.ABS if not signs.of_atom(self.ring, args[0]) & signs.POSITIVE:
                return self(-products.settled(self.ring, ((args[0], 1),)))
            case Kind.ABS:
                return build.apply("abs", self.atom(args[0]))
            case Kind.LOG:
                return build.apply("log", self.atom(self.size_atom(args[0])) if args else t.ZERO)
            case Kind.EXP | Kind.POWER:
                return self.product(((atom, 1),), 1, [])
            case Kind.APPLY:
                return self.function(args[0], args[1:])
            case Kind.CALL:
                return self.call(*args)
            case Kind.FORM:
                return self.form(args[0])
            case Kind.TRACE:
                return t.Trace(self.word(args[0]))
            case Kind.DET:
                return t.Det(self(args[0], self.square(args[1])))
            case Kind.EIGENVALUE:
                return t.Eigenvalue(self(args[0], self.square(args[1])), self(args[2]))
            case Kind.SUM:
                return self.summation(atom, SCALAR)
            case Kind.FOLD:
                indices, body = sums.opened(self.ring, atom, frozenset(self.indices))
                return self.reduction(args[0], indices[0], body, SCALAR)
        return self.opaque(atom)

    def opaque(self, atom: Atom) -> Expr:
        tree, symbols, values, _ = atom.args
        changed = [(a, b) for a, b in zip(symbols, values, strict=True) if b.atom is None or b.atom.args != (a,)]
        return substitute(tree, {symbol: self(value, symbol.shape) for symbol, value in changed})

    def function(self, name: str, arguments: tuple[Poly, ...]) -> Expr:
        if name in _COMPARISONS:
            left = Poly({term: value for term, value in arguments[0].items() if value > 0})
            return t.Indicator(t.Relation(_COMPARISONS[name], self(left), self(left - arguments[0])))
        if name == "gamma" and arguments[0].offset >= 1 and signs.is_integer(self.ring, arguments[0]):
            return build.apply("factorial", self(arguments[0].shifted(-1)))
        return build.apply(name, *map(self, arguments))

    def call(
        self, function: t.Function, member: tuple[Poly, ...], arguments: tuple[Poly, ...], entry: tuple, partials: tuple
    ) -> Expr:
        symbols = [Symbol("", axes) for axes in function.inputs]
        values = tuple(self(each, symbol.shape) for each, symbol in zip(arguments, symbols, strict=True))
        call = t.Call(function, tuple(map(self, member)), values)
        if is_entrywise(function) or not partials:
            return build.entry(replace(call, primes=len(partials)), *map(self, entry))
        taken = self.taken | names_in(call, *self.indices.values())
        for at, value in enumerate(values):
            own = isinstance(value, Symbol) and sum(value in each.free for each in values) == 1
            symbols[at] = (
                value if own and isinstance(value, Symbol) else replace(symbols[at], name=fresh_name(taken, "uvsyz"))
            )
            taken.add(symbols[at].name)
        result = build.entry(replace(call, arguments=tuple(symbols)), *map(self, entry))
        for position, place in partials:
            result = t.Derivative(result, build.entry(symbols[position], *map(self, place)))
        for symbol, value in zip(symbols, values, strict=True):
            result = result if symbol == value else t.At(result, symbol, value)
        return result

    # Words

    def form(self, word: Word) -> Expr:
        word = min(word, words.flipped(self.ring, word), key=lambda each: (_transposes(each), not _is_unit(each[0])))
        row, column = _is_unit(word[0]), _is_unit(word[-1])
        inner = word[row : len(word) - column]
        if not inner or not (row or column):
            return self.word(word)
        at = [self(letter.args[0][0]) for letter in (word[0],) * row + (word[-1],) * column]
        return t.Index(self.word(inner if row else words.flipped(self.ring, inner)), tuple(at))

    def word(self, word: Word) -> Expr:
        trees: list[Expr] = []
        for at, letter in enumerate(word):
            before = word[at - 1] if at else None
            if before is not None and _is_unit(letter) and not letter.args[2] and trees[-1].shape.is_matrix:
                trees[-1] = t.Slice(trees[-1], "column", self(letter.args[0][0]))
            elif before is not None and _is_unit(before) and before.args[2] and letter.columns != ONE:
                trees[-1] = t.Slice(self.letter(letter), "row", self(before.args[0][0]))
            elif letter == before and letter.kind is Kind.ARRAY and letter.rows != ONE:
                count = next(n for n in range(1, at + 2) if n > at or word[at - n] != letter)
                trees[-1] = t.Power(self.letter(letter), build.number(count)) if not isinstance(trees[-1], t.Slice) else t.Mul((trees[-1], self.letter(letter)))  # fmt: skip
            else:
                trees.append(self.letter(letter))
        return multiplied(trees)

    def letter(self, letter: Atom) -> Expr:
        args, tree = letter.args, t.ONE
        match letter.kind:
            case Kind.INVERSE:
                return build.inverse(self(args[0], self.square(args[1])))
            case Kind.ARRAY:
                tree = build.entry(args[0].args[0], *map(self, args[1]))
            case Kind.BASIS:
                for index, size in zip(*args[:2], strict=True):
                    unit = t.Slice(t.Identity(self.size(size)), "column", self(index))
                    tree = unit if tree == t.ONE else t.Kronecker(tree, unit)
            case Kind.EMBED:
                own = self.size(args[0][args[1]])
                blocks = [build.zeros(Shape(self.size(size), own)) for size in args[0]]
                blocks[args[1]] = t.ONE if own == t.ONE else t.Identity(own)
                tree = t.Block(tuple((block,) for block in blocks))
            case _:
                tree = self.opaque(letter)
        return build.transpose(tree) if args[-1] else tree

    def part(self, part: Atom, shape: Shape) -> Expr:
        if part.kind is Kind.SUM:
            return self.summation(part, shape)
        return self.word(part.args[0]) if part else t.Identity(shape.rows)

    # Sums

    def summation(self, atom: Atom, shape: Shape) -> Expr:
        if shape.is_matrix and (sides := sums.halves(self.ring, atom)) is not None:
            row = self(words.transposed(self.ring, sides[1]), Shape(shape.columns, t.ONE))
            return t.Mul((self(sides[0], Shape(shape.rows, t.ONE)), build.transpose(row)))
        if not shape.is_scalar and (table := self.matrix_of_entries(atom)) is not None:
            return table
        word = letters_of(atom)
        chosen = min(atom.args[0], key=lambda i: (not any(i in x.leaves and not _is_unit(x) for x in word), i))
        index = self.ring.fresh_index(sums.size_of(chosen), atom.leaves.union(self.indices))
        return self.reduction("sum", index, sums.reopened(self.ring, atom, (chosen,), (index,)), shape)

    def reduction(self, operation: str, index: Atom, body: Poly, shape: Shape) -> Expr:
        size = self.size(sums.size_of(index))
        with self.inside(index) as (symbol,):
            if len(parts := by_part(body)) == 1 and not shape.is_scalar:
                ((part, scalar),) = parts.items()
                if (array := self.vector_of_entries(index, scalar, part)) is not None:
                    return array
            return t.Reduce(operation, symbol, t.ONE, size, self(body, shape))  # type: ignore[arg-type]

    def vector_of_entries(self, index: Atom, scalar: Poly, part: Atom) -> Expr | None:
        """Σᵢ f(xᵢ) eᵢ is f(x), and Σᵢ f(xᵢ) eᵢ eᵢᵀ is diag(f(x))."""
        word = part.args[0] if part.kind is Kind.WORD else ()
        places = [at for at, letter in enumerate(word) if index in letter.leaves]
        if not places or places[-1] - places[0] > 1 or not all(_runs_over(word[at], index) for at in places):
            return None
        array = as_array(self(scalar), (self.indices[index],), (self.size(sums.size_of(index)),))
        if array is None:
            return None
        array = t.Diag(array) if len(places) == 2 else build.transpose(array) if word[places[0]].args[2] else array
        return self.between(word[: places[0]], array, word[places[-1] + 1 :])

    def matrix_of_entries(self, atom: Atom) -> Expr | None:
        indices, body = sums.opened(self.ring, atom, frozenset(self.indices))
        if len(parts := by_part(body)) > 1:
            return None
        ((part, scalar),) = parts.items()
        word = letters_of(part)
        places = [at for at, letter in enumerate(word) if not letter.leaves.isdisjoint(indices)]
        pair = tuple(index for at in places for index in indices if _runs_over(word[at], index))
        if len(places) != 2 or len(set(pair)) != 2 or places[1] - places[0] > 1:
            return None
        inner = sums.summed(self.ring, tuple(index for index in indices if index not in pair), scalar)
        sizes = tuple(self.size(sums.size_of(index)) for index in pair)
        with self.inside(*pair) as symbols:
            array = as_array(self(inner), symbols, sizes)
        return None if array is None else self.between(word[: places[0]], array, word[places[1] + 1 :])

    def between(self, before: Word, middle: Expr, after: Word) -> Expr:
        return multiplied([self.word(before), middle, self.word(after)])


def ordered(poly: Poly) -> list[tuple[tuple[Factors, Atom], Rational]]:
    """Short terms first."""
    return sorted(poly.items(), key=lambda item: (len(letters_of(item[0][1])), len(item[0][0]), item[0]))


def added(terms: list[Expr]) -> Expr:
    """A flat sum that starts with a positive term if it has one."""
    flat = [each for term in terms for each in (term.terms if isinstance(term, t.Add) else (term,))]
    first = next((at for at, term in enumerate(flat) if not isinstance(term, t.Neg)), 0)
    return build.add(flat[first], *flat[:first], *flat[first + 1 :])


def multiplied(factors: list[Expr]) -> Expr:
    """A flat product. A scalar that is itself a product of arrays keeps its brackets, unless it is alone."""
    factors = [each for each in factors if each != t.ONE]
    negative = sum(isinstance(each, t.Neg) for each in factors) % 2
    factors = [each.operand if isinstance(each, t.Neg) else each for each in factors]
    arrays = sum(not each.shape.is_scalar or _is_form(each) for each in factors)
    flat = [
        inner
        for each in factors
        for inner in (each.factors if isinstance(each, t.Mul) and (arrays == 1 or not _is_form(each)) else (each,))
    ]
    return _signed(build.multiply(*flat), -negative)


def _is_form(expr: Expr) -> bool:
    return isinstance(expr, t.Mul) and expr.shape.is_scalar and not all(each.shape.is_scalar for each in expr.factors)


def _signed(expr: Expr, sign: Rational) -> Expr:
    return expr if sign >= 0 else expr.operand if isinstance(expr, t.Neg) else t.Neg(expr)


def _is_function(expr: Expr) -> bool:
    return (
        isinstance(expr, t.Apply | t.Call | t.Trace)
        or _is_form(expr)
        or (isinstance(expr, t.Named) and bool(expr.arguments))
    )


def _as_norm(expr: Expr) -> Expr | None:
    match expr:
        case t.Mul((t.Transpose(left), right)) if left == right and right.shape.is_vector:
            return t.Norm(right, t.TWO)
    return None


def _sums_logs(atom: Atom) -> bool:
    return atom.kind is Kind.SUM and any(
        each.kind is Kind.LOG and own == 1 and each.args for each, own in atom.args[1][0]
    )


def _is_unit(letter: Atom) -> bool:
    return letter.kind is Kind.BASIS and len(letter.args[0]) == 1


def _runs_over(letter: Atom, index: Atom) -> bool:
    return _is_unit(letter) and letter.args[:2] == ((single(index),), (sums.size_of(index),))


def _transposes(word: Word) -> int:
    return sum(letter.kind in (Kind.ARRAY, Kind.OPAQUE) and letter.args[-1] for letter in word)
