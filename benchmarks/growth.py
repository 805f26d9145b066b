"""How the time of a verdict grows with the formula, through `check` and with a warm worker. Prints a Markdown table.

python benchmarks/growth.py
"""

import time

from proofs import check

SIZES = (5, 50, 500)


def squares(ks):
    return " + ".join(f"(x + {k})^2" for k in ks) + " = " + " + ".join(f"x^2 + {2 * k} x + {k * k}" for k in ks), []


def squares_with_a_slip(ks):
    return squares(ks)[0] + " + x", []


def chain(ks):
    return " = ".join(f"(x + {k})^2 - {2 * k} x - {k * k}" for k in ks), []


def logarithms(ks):
    names = [f"a_{{{k}}}" for k in ks]
    return rf"\log({' '.join(names)}) = " + " + ".join(rf"\log {a}" for a in names), [f"{a} > 0" for a in names]


def matrices(ks):
    names = [f"A_{{{k}}}" for k in ks]
    claim = rf"({' '.join(names)})^\top = " + " ".join(rf"{a}^\top" for a in reversed(names))
    return claim, [rf"{a} \in \mathbb{{R}}^{{d \times d}}" for a in names]


def derivative(ks):
    waves, slopes = (" + ".join(term.format(k=k) for k in ks) for term in (r"\sin({k} x)", r"{k} \cos({k} x)"))
    return rf"\frac{{d}}{{dx}} \left({waves}\right) = {slopes}", []


CLAIMS = {
    "a sum of n squares": squares,
    "the same with a slip, and its fix": squares_with_a_slip,
    "a chain of n steps": chain,
    "n symbols, each with a hypothesis": logarithms,
    "a product of n matrices": matrices,
    "the derivative of n terms": derivative,
}


def timed(claim, given):
    started = time.perf_counter()
    verdict = check(claim, given).verdict
    return f"{1000 * (time.perf_counter() - started):,.0f} ms, {verdict}"


if __name__ == "__main__":
    check("(x + 1)^2 = x^2 + 1")
    print(f"| claim | {' | '.join(f'n = {size}' for size in SIZES)} |\n|---{'|---' * len(SIZES)}|")
    for name, make in CLAIMS.items():
        print(f"| {name} | {' | '.join(timed(*make(range(1, size + 1))) for size in SIZES)} |")
