"""Which vertical bars open, which close and which mean "given"."""

from functools import cache

from derive.reader.tokens import RELATIONS, Token, Tokens, error

_BARS = {"|": "|", "mid": "|", "‖": "‖"}
_SEPARATORS = RELATIONS | {",", ";", ":", "&", "row", "and", "or", "if"}
_NEVER_FIRST = _SEPARATORS | {"^", "_", "!", "'", "/", "cdot", "times"}
_MOST_BARS = 200


def pair_bars(tokens: Tokens) -> Tokens:
    """Pairs become groups; a bar left over becomes `given`, `against` (as in KL) or `at` (before a subscript)."""
    bars = [token for token in tokens if token.kind == "sign" and token.text in _BARS]
    if not bars:
        return tokens
    if len(bars) > _MOST_BARS:
        raise error(rf"more than {_MOST_BARS} bars in one bracket: write \lvert and \rvert", bars[0])
    for run in (_doubled(tokens), tokens):
        if (roles := _roles(run)) is not None:
            return _grouped(run, roles)
    raise error(r"these bars do not pair up: write \lvert … \rvert for a value and \mid for a condition", *bars)


def _doubled(tokens: Tokens) -> Tokens:
    """With || as ‖."""
    result: list[Token] = []
    for token in tokens:
        is_second = token.sign in ("|", "mid") and result and result[-1].sign == token.sign
        if is_second and (result[-1].end == token.start or token.sign == "mid"):
            result[-1] = result[-1]._replace(text="‖", end=token.end)
        else:
            result.append(token)
    return tuple(result)


def _ends_value(token: Token) -> bool:
    if token.kind == "word":
        return token.word not in ("log", "ln", "exp", "det", "max", "min")
    return token.kind != "sign" or token.text in ("!", "'", "top", "star", "*", "infty", "...")


def _roles(tokens: Tokens) -> tuple[str, ...] | None:
    @cache
    def search(place: int, opened: str, after_value: bool, singles: int) -> tuple[str, ...] | None:
        while place < len(tokens) and tokens[place].sign not in _BARS:
            if opened and tokens[place].sign in _SEPARATORS:
                return None
            after_value, place = _ends_value(tokens[place]), place + 1
        if place == len(tokens):
            return None if opened else ()
        bar = _BARS[tokens[place].text]
        following = tokens[place + 1].sign if place + 1 < len(tokens) else ","
        options = []
        if after_value and opened[-1:] == bar:
            options.append(("close", opened[:-1], True, singles))
        if following not in _NEVER_FIRST and len(opened) < 6:
            options.append(("open", opened + bar, False, singles))
        if after_value and not opened and following == "_":
            options.append(("at", opened, False, singles))
        elif after_value and not opened and singles < 1 and following not in _NEVER_FIRST:
            single = ("given" if bar == "|" else "against", opened, False, singles + 1)
            options.insert(0 if tokens[place].text == "mid" else len(options), single)
        for role, *state in options:
            if (later := search(place + 1, *state)) is not None:
                return role, *later
        return None

    return search(0, "", False, 0)


def _grouped(tokens: Tokens, roles: tuple[str, ...]) -> Tokens:
    remaining = iter(roles)
    levels: list[list[Token]] = [[]]
    for token in tokens:
        role = next(remaining) if token.sign in _BARS else None
        if role == "open":
            levels.append([token])
        elif role == "close":
            opener, *inside = levels.pop()
            levels[-1].append(
                Token("group", _BARS[token.text] * 2, token.source, opener.start, token.end, tuple(inside))
            )
        else:
            levels[-1].append(token._replace(text=role) if role else token)
    return tuple(levels[0])
