"""Each operation keeps the value of random typed expressions. The oracle only evaluates; it vetoes nothing."""

import numpy as np
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st

from derive.algebra import Facts, Stuck, collect, differentiate, equal, expand, focus, simplify, terms
from derive.printer import latex
from derive.reader import read
from derive.tree import nodes as t
from derive.tree.build import add, apply, inverse, multiply, number
from derive.tree.functions import sum_of_entries
from derive.tree.traversal import substitute, walk
from numeric.oracle import draw_point, evaluate
from numeric.oracle.errors import Inconclusive

HYPOTHESES = read(
    "a = a",
    [
        r"a, b \in \mathbb{R}",
        r"s > 0",
        r"0 < p < 1",
        r"c \in \{0, 1\}",
        r"x, y \in \mathbb{R}^d",
        r"u \in \mathbb{R}^n",
        r"w \in \Delta_n",
        r"h_i \in \{-1, 1\}, \quad i = 1, \dots, n",
        r"A, S \in \mathbb{R}^{d \times d}",
        r"S \succ 0",
        r"X, U \in \mathbb{R}^{n \times d}",
        r"U^\top U = I",
        r"z_i \in \mathbb{R}^d, \quad i = 1, \dots, n",
        r"k \in \{1, \dots, n\}",
    ],
).hypotheses
NAMED = {symbol.name: symbol for symbol in HYPOTHESES.symbols}
a, b, s, p, c, x, y, u, w, h, A, S, X, U, z, k, n, d = (NAMED[name] for name in "abspcxyuwhASXUzknd")
LEAVES = [a, b, s, p, c, n, x, y, u, w, h, A, S, X, U]
EXAMPLES = settings(
    max_examples=100,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)


def expression(random, rows, columns, depth, indices=()):
    """A random tree of this shape; `indices` are the bound ones, each with its size."""
    shape, one = t.Shape(rows, columns), t.ONE

    def sub(rows=rows, columns=columns, more=()):
        return expression(random, rows, columns, depth - random.choice((1, 1, 2)), (*indices, *more))

    def scalar():
        return sub(one, one)

    def subscript(size):
        return random.choice([index for index, own in indices if own == size] * 4 + [k if size == n else one])

    def positive():
        return random.choice(
            [lambda: add(s, t.Power(scalar(), t.TWO)), lambda: apply("exp", scalar()), lambda: multiply(p, s)]
        )()

    def definite(size):
        root = sub(size, random.choice((n, d, one)))
        return add(multiply(s, t.Identity(size)) if size == n else S, t.Mul((root, t.Transpose(root))))

    def reduction(operation):
        index, size = t.Symbol(f"i{len(indices)}"), random.choice((n, n, d))
        upper = random.choice([size] * 5 + [each for each, own in indices if own == size])
        return t.Reduce(operation, index, one, upper, sub(more=((index, size),)))

    size = random.choice((n, d))
    if shape.is_row:
        return t.Transpose(expression(random, columns, one, depth, indices))
    if depth <= 0:
        leaves = [each for each in LEAVES if each.shape == shape] + [
            t.Transpose(each) for each in (X, U, A) if each.shape[::-1] == shape
        ]
        if shape.is_scalar:
            leaves += [number(random.choice((-1, 2, 3)))] + [
                t.Index(each, (subscript(each.axes[0]),)) for each in (x, u, u, w, h)
            ]
            leaves += [
                t.Index(X, (subscript(n), subscript(d))),
                subscript(n),
                t.Indicator(t.Relation(random.choice("=<"), subscript(n), subscript(n))),
            ]
        else:
            leaves += (
                [t.Filled(1, rows, columns)]
                + [t.Identity(rows)] * (rows == columns)
                + [t.Index(z, (subscript(n),))] * 2 * (shape == z.shape)
            )
        return random.choice(leaves)
    inner = random.choice((n, d, one))
    options = [
        lambda: add(sub(), sub()),
        lambda: add(sub(), t.Neg(sub())),
        lambda: t.Mul((scalar(), sub())),
        lambda: t.Mul((sub(rows, inner), sub(inner, columns))),
        lambda: t.Mul((sub(rows, size), sub(size, columns))),
        lambda: t.Div(sub(), random.choice((positive, scalar))()),
        lambda: reduction("sum"),
        lambda: apply(random.choice(("exp", "tanh", "Phi", "phi", "abs", "sin", "erf")), sub()),
    ]
    if shape.is_scalar:
        options += [
            lambda: t.Power(scalar(), number(random.choice((2, 2, 3, -1)))),
            lambda: t.Power(positive(), scalar()),
            lambda: t.Power(scalar(), subscript(n)),
            lambda: apply(random.choice(("log", "sqrt")), random.choice((positive, positive, scalar))()),
            lambda: apply("gamma", add(s, number(random.choice((1, 2))))),
            lambda: apply(random.choice(("max", "min")), scalar(), scalar()),
            lambda: reduction(random.choice(("sum", "product"))),
            lambda: t.Cases((t.Relation(random.choice(("<", ">=", "=")), scalar(), t.ZERO),), (scalar(),), scalar()),
            lambda: t.Trace(t.Kronecker(sub(d, d), sub(size, size))),
            lambda: t.Det(t.Block(((definite(d), sub(d, inner)), (sub(inner, d), sub(inner, inner))))),
            lambda: t.Trace(sub(size, size)),
            lambda: t.Det(random.choice((definite, lambda each: sub(each, each)))(size)),
            lambda: t.Index(sub(size, one), (subscript(size),)),
            lambda: t.Power(t.Norm(sub(size, inner), t.TWO), number(random.choice((1, 2)))),
        ]
    else:
        options += [lambda: t.Hadamard(sub(), sub()), lambda: t.Transpose(sub(columns, rows))]
    if shape.is_matrix and rows == columns:
        options += [lambda: inverse(definite(rows)), lambda: inverse(definite(rows)), lambda: t.Diag(sub(rows, one))]
    return random.choice(options)()


def expressions(shapes, depth=3):
    return st.builds(
        lambda random, shape: expression(random, *shape, depth),
        st.randoms(use_true_random=True),
        st.sampled_from(shapes),
    )


SCALARS = expressions([t.SCALAR])
ANY_SHAPE = expressions([t.SCALAR, t.SCALAR, x.shape, u.shape, A.shape, X.shape])
POINTS = [
    draw_point(HYPOTHESES, sizes=sizes, seed=seed)
    for seed, sizes in enumerate(({"n": 3, "d": 2}, {"n": 4, "d": 3}, {"n": 2, "d": 2}))
]

POINTS.append(POINTS[0] | {a: 0.0, b: -1.0, x: np.array([0.0, 1.0]), u: np.array([0.0, 2.0, 2.0])})


def values(expr):
    try:
        return [evaluate(expr, point, digits=12) for point in POINTS]
    except Inconclusive:
        assume(False)


def assert_same_value(original, compute, everywhere=False):
    """With `everywhere`, the result must also be defined wherever the original is."""
    try:
        result = compute()
    except Stuck:
        assume(False)
    assert result.misfit is None and result.shape == original.shape
    for old, new in zip(values(original), values(result), strict=True):
        if everywhere and np.all(np.isfinite(old.value)):
            assert not np.any(np.isnan(new.value)), f"{latex(original)}\nbecame undefined: {latex(result)}"
        if np.all(np.isfinite(old.value)) and np.all(np.isfinite(new.value)):
            slack = 1e-8 * np.abs(old.value) + 1e-12 + 10 * (old.error + new.error)
            assert np.all(np.abs(old.value - new.value) <= slack), f"{latex(original)}\nbecame {latex(result)}"


def is_smooth(expr):
    return not any(
        isinstance(each, t.Cases) or getattr(each, "function", "") in ("abs", "max", "min") for each in walk(expr)
    )


def thorough(expr, facts):
    return expand(expr, facts, thorough=True)


@EXAMPLES
@given(ANY_SHAPE, st.sampled_from([expand, simplify, thorough]))
def test_a_normal_form_keeps_the_value(expr, operation):
    assert_same_value(expr, lambda: operation(expr, Facts.of(HYPOTHESES).defined(expr)), operation is simplify)


@EXAMPLES
@given(SCALARS, st.sampled_from([a, s, x, u, A, X, t.Index(z, (k,)), t.Index(u, (k,)), t.Power(s, t.TWO)]))
def test_a_derivative_agrees_with_differences(expr, variable):
    assume(is_smooth(expr))
    assert_same_value(t.Derivative(expr, variable), lambda: expand(differentiate(expr, variable), Facts.of(HYPOTHESES)))


@EXAMPLES
@given(SCALARS, st.sampled_from([s, x, u, S]))
def test_collected_pieces_add_up(expr, variable):
    def paired(coefficient, statistic):
        return t.ZERO if coefficient is None else sum_of_entries(t.Hadamard(coefficient, statistic))

    def rebuilt():
        found = collect(expr, variable, Facts.of(HYPOTHESES))
        matrix = variable.shape.is_matrix
        assert all(
            variable not in each.free
            for each in (found.constant, found.linear, found.quadratic, found.inverse, found.log)
            if each
        )
        return add(
            found.constant,
            paired(found.linear, variable),
            paired(found.quadratic, t.Mul((variable, t.Transpose(variable)))),
            paired(found.inverse, inverse(variable)),
            paired(found.log, apply("log", t.Det(variable) if matrix else variable)),
            *(piece.expr for piece in found.others),
        )

    assert_same_value(expr, rebuilt)


@settings(EXAMPLES, max_examples=EXAMPLES.max_examples // 2)
@given(SCALARS)
def test_terms_add_up(expr):
    assert_same_value(expr, lambda: add(*(term.expr for term in terms(expr, Facts.of(HYPOTHESES)))))


@settings(EXAMPLES, max_examples=EXAMPLES.max_examples // 2)
@given(SCALARS, st.sampled_from([t.Index(z, (k,)), t.Index(u, (k,))]))
def test_a_member_in_focus_carries_the_whole_dependence(expr, member):
    def slope():
        symbol, focused, _ = focus(expr, member)
        return substitute(expand(differentiate(focused, symbol), Facts.of(HYPOTHESES)), {symbol: member})

    assume(is_smooth(expr))
    assert_same_value(t.Derivative(expr, member), slope)


@EXAMPLES
@given(SCALARS)
def test_a_proved_sign_is_the_sign(expr):
    facts = Facts.of(HYPOTHESES)
    tests = {
        facts.positive: np.greater,
        facts.nonnegative: np.greater_equal,
        facts.negative: np.less,
        facts.nonzero: np.not_equal,
    }
    for shown, compare in tests.items():
        if shown(expr):
            for found in values(expr):
                underflows = found.value == 0 and any(
                    getattr(each, "function", "") in ("exp", "phi", "Phi") for each in walk(expr)
                )
                assert (
                    not np.isfinite(found.value)
                    or 0 < found.error >= abs(found.value)
                    or underflows
                    or compare(found.value, 0)
                ), latex(expr)


@settings(EXAMPLES, max_examples=EXAMPLES.max_examples // 2)
@given(expressions([t.SCALAR], 2), expressions([t.SCALAR], 2))
def test_only_equal_expressions_are_shown_equal(left, right):
    if equal(left, right, Facts.of(HYPOTHESES).defined(left, right)):
        assert_same_value(left, lambda: right)
