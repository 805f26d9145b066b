from derive.algebra.dependence import expand
def simplify(expr, facts, definitions=()):
    return expand(expr, facts)
