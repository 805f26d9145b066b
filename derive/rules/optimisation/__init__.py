"""Global optima. A method finds one, with its side conditions shown, or declines; none reports a local optimum."""

from derive.rules.optimisation.claims import is_optimal, optimum
from derive.tree import nodes as t

RULES = {t.Optimum: optimum}
PROVERS = {"=": (is_optimal,)}
