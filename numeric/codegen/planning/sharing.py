"""Products that occur inside other products, which the canonical form of terms has hidden."""

from collections.abc import Sequence
from fractions import Fraction

from numeric.codegen.terms.core import Term, call, hold, product, rewrite, walk


def with_shared_exponentials(terms: Sequence[Term]) -> list[Term]:
    """exp(2x) as the square of exp(x), where that is computed anyway."""
    present = {each for each in walk(*terms) if each.op == "exp"}

    def rule(term: Term) -> Term:
        if term not in present:
            return term
        for times in (4, 3, 2):
            if (root := call("exp", term.args[0] / times)) in present:
                return hold(root) ** times
        return hold(term) if any(term**times in present for times in (2, 3, 4)) else term

    return [rewrite(term, rule) for term in terms]


def power_groups(term: Term) -> dict[Fraction, Term]:
    """x² / y² as {2: x / y}, which overflows later and is often there already."""
    groups: dict[Fraction, list[tuple[Term, Fraction]]] = {}
    for base, power in term.factors:
        if abs(power) != 1 and not base.is_constant:
            groups.setdefault(abs(power) if power.denominator == 1 else power, []).append((base, power))
    signed = {power if any(p == power for _, p in members) else -power: members for power, members in groups.items()}
    return {power: product((base, p / power) for base, p in members) for power, members in signed.items()}


def _variable_part(term: Term) -> Term:
    return product((base, power) for base, power in term.factors if not base.is_constant)


class SharedProducts:
    def __init__(self, terms: Sequence[Term]) -> None:
        parts = walk(*terms)
        # A product that is an argument of a call is computed as it stands, constant and all.
        whole = [arg for each in parts if each.op not in ("add", "mul", "sum") for arg in each.args]
        others = [
            each for part in parts if part.op == "mul" for each in (_variable_part(part), *power_groups(part).values())
        ]
        self._products: dict[Term, Term] = {}
        for each in (*sorted(whole, key=lambda each: abs(each.coefficient) != 1), *others):
            if len(_variable_part(each).factors) > 1:
                self._products.setdefault(
                    _variable_part(each), each if abs(each.coefficient) == 1 else _variable_part(each)
                )

    def inside(self, term: Term) -> tuple[Term, Fraction] | None:
        """The largest other product of which some whole power is among the term's factors."""
        powers = dict(term.factors)
        for bare, shared in sorted(self._products.items(), key=lambda item: -len(item[0].args)):
            times, *others = {powers.get(base, 0) / power for base, power in bare.factors}
            divides = times and not others and times.denominator == 1
            is_the_term = shared == term or (bare == term and shared.coefficient == 1)
            is_its_reciprocal = times == -1 and len(bare.args) >= len(_variable_part(term).args)
            undoes_a_root = abs(times) > 1 and any(power.denominator > 1 for _, power in bare.factors)
            if divides and not (is_the_term or is_its_reciprocal or undoes_a_root):
                return shared, times
        return None
