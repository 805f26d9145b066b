"""Which commas part statements, and which belong inside one."""

from derive.reader.formulas.names import whole_name
from derive.reader.formulas.properties import property_of
from derive.reader.tokens import RELATIONS, Tokens, cut, has, letters_in, split

_SEPARATORS = (",", ";", "forall", "and")
_VERBS = RELATIONS | {"to", "perp"}


def statements(tokens: Tokens) -> list[Tokens]:
    """Cut at the commas between statements, but not at those in `a, b > 0` or `i = 1, …, n`."""
    if not has(tokens, _SEPARATORS):
        return [tokens] if tokens else []
    result: list[Tokens] = []
    pending: Tokens = ()
    runs, signs = cut(tokens, _SEPARATORS)
    for at, (run, sign) in enumerate(zip(runs, [None, *signs], strict=True)):
        comma = (sign.standing_for("sign", ","),) if sign else ()
        is_after_comma = bool(result) and sign is not None and sign.text == ","
        is_statement = has(run, _VERBS) or property_of(run) is not None
        may_continue = is_after_comma and run and not (pending or is_statement)
        if may_continue and (run[0].kind == "number" or (_are_dots_near(runs, at) and has(result[-1], ["="]))):
            result[-1] += comma + run
        elif is_after_comma and _are_one_chain(result[-1], run):
            result[-1] += (*comma, *pending, *comma, *run) if pending else comma + run
            pending = ()
        elif is_statement:
            result.append(pending + comma + run if pending else run)
            pending = ()
        elif run:
            pending += comma + run if pending else run
    return [*result, pending] if pending else result


def _are_one_chain(first: Tokens, second: Tokens) -> bool:
    """`0 < a, b < 1` bounds both names on both sides."""
    (before, signs), (after, later) = cut(first, RELATIONS), cut(second, RELATIONS)
    are_rising = len(signs) == len(later) == 1 and {signs[0].text, later[0].text} <= {"<", "<="}
    if not are_rising or letters_in(before[0]):
        return False
    return bool(whole_name(split(before[1], ",")[-1]) and whole_name(after[0]))


def _are_dots_near(runs: list[Tokens], at: int) -> bool:
    return any(has(near, ["..."]) and not has(near, RELATIONS) for near in runs[max(at - 1, 0) : at + 3])
