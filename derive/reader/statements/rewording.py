"""Other ways to write a hypothesis, each turned into the usual one."""

from derive.reader.formulas.distributions import LETTERS_AFTER_SIM, distribution_name
from derive.reader.tokens import RELATIONS, Cursor, Token, Tokens, cut, has, letters_in

_INDEPENDENT = ("iid", "areiid", "ind", "indep", "independent", "independently", "areindependent")


def in_usual_form(tokens: Tokens) -> Tokens:
    tokens = _without_independence(tokens)
    sides, signs = cut(tokens, RELATIONS | {"=:", ":", "to"})
    match [sign.text for sign in signs], sides:
        case ["=:"], [body, name]:
            return *name, signs[0].standing_for("sign", ":="), *body
        case [":", "to"], [name, parameter, body] if "mapsto" in signs[1].source[signs[1].start : signs[1].end]:
            if len(parameter) == 1 and letters_in(parameter) & letters_in(body) and r"\mathbb" not in parameter[0].text:
                bracket = parameter[0] if parameter[0].inside else parameter[0].standing_for("group", "()", parameter)
                return *name, bracket, signs[1].standing_for("sign", ":="), *body
        case ["="], [name, (sign, value)] if sign.sign == "pm":
            return *name, signs[0].standing_for("sign", "in"), sign.standing_for("group", r"\{\}", (sign, value))
    return tokens


def _without_independence(tokens: Tokens) -> Tokens:
    """Draws are independent anyway. In `x_1, …, x_n i.i.d. N(0, 1)` the word stands for the ∼."""
    kept: list[Token] = []
    cursor = Cursor(tokens)
    while cursor:
        token = cursor.next()
        if token.word not in _INDEPENDENT or (token.word == "ind" and cursor.sign != "~"):
            kept.append(token)
        elif not has(tokens, ["~"]) and distribution_name(cursor.peek(), LETTERS_AFTER_SIM):
            kept.append(token.standing_for("sign", "~"))
        if token.sign == "~" and cursor.sign in ("_", "^"):
            if "".join(each.text for each in cursor.peek(1).contents if each.sign != ".").lower() in _INDEPENDENT:
                cursor.place += 2
    return tuple(kept)
