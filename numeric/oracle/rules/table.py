"""The one table from node to rule."""

from numeric.oracle import measure
from numeric.oracle.evaluator import Rule
from numeric.oracle.rules import algebra, arrays, conditions, derivatives, functions, limits, optima, reductions

RULES: dict[type, Rule] = {
    **algebra.RULES,
    **arrays.RULES,
    **conditions.RULES,
    **reductions.RULES,
    **derivatives.RULES,
    **functions.RULES,
    **limits.RULES,
    **optima.RULES,
    **measure.RULES,
}
