"""Which brackets and environments open and close each other."""

from derive.reader import vocabulary as v
from derive.reader.tokens import Cursor, Token, Tokens, error

DEEPEST_NESTING = 40
_LOOSE_BARS = {r"\lvert": "|", r"\rvert": "|", r"\lVert": "‖", r"\rVert": "‖"}
_DELIMITERS = frozenset([*v.OPENERS, *v.CLOSERS, r"\left", r"\right"])
_AS_DELIMITER = {"<": "⟨", ">": "⟩", "mid": "|"}


def nest(pieces: list[Token]) -> Tokens:
    """Match brackets and environments; each level of the stack starts with its opener."""
    levels: list[list[Token]] = [[]]
    cursor = Cursor(tuple(pieces))
    while cursor:
        token = cursor.next()
        if token.kind != "command" or not (token.text in _DELIMITERS or token.text[-1] == "}"):
            levels[-1].append(token)
        elif token.text in _LOOSE_BARS and not _has_partner(token.text, levels[-1], cursor):
            levels[-1].append(token._replace(text=_LOOSE_BARS[token.text]))
        else:
            opens, bracket = _bracket(token, cursor)
            if opens:
                levels.append([bracket])
            elif len(levels) == 1:
                raise error("nothing opens this bracket", bracket)
            else:
                group = _closed(levels.pop(), bracket)
                levels[-1].append(group)
            if len(levels) > DEEPEST_NESTING:
                raise error(f"brackets may be nested at most {DEEPEST_NESTING} deep", bracket)
    if len(levels) > 1:
        raise error("this bracket is never closed", levels[-1][0])
    return tuple(levels[0])


def _bracket(token: Token, cursor: Cursor) -> tuple[bool, Token]:
    """Whether it opens, and the bracket in its one spelling, or the name of the environment."""
    text = token.text
    if text in (r"\left", r"\right"):
        delimiter = cursor.next()
        sign = v.SIGNS.get(delimiter.text, delimiter.text)
        shown = v.OPENERS.get(delimiter.text) or v.CLOSERS.get(delimiter.text) or _AS_DELIMITER.get(sign, sign)
        return text == r"\left", Token("command", shown, token.source, token.start, delimiter.end)
    if text.startswith((r"\begin{", r"\end{")):
        return text.startswith(r"\begin"), token.standing_for("command", text[text.index("{") + 1 : -1].rstrip("*"))
    return text in v.OPENERS, token.standing_for("command", v.OPENERS.get(text) or v.CLOSERS[text])


def _closed(level: list[Token], closer: Token) -> Token:
    opener, *inside = level
    is_environment = closer.text == opener.text and len(closer.text) > 2
    pair = closer.text if is_environment else opener.text + closer.text
    if not (is_environment or pair in v.PAIRS):
        raise error(f"the bracket {opener.text} is closed by {closer.text}", opener, closer)
    return Token("group", pair, closer.source, opener.start, closer.end, tuple(inside))


def _has_partner(bar: str, level: list[Token], cursor: Cursor) -> bool:
    r"""People also write \lvert or \rvert alone, for the bar of a condition."""
    if bar.startswith(r"\r"):
        return bool(level) and level[0].kind == "command" and level[0].text == _LOOSE_BARS[bar]
    depth = 0
    for place in range(cursor.place, len(cursor.tokens)):
        token = cursor.tokens[place]
        if token.text == bar.replace("l", "r", 1) and not depth:
            return True
        depth += (token.text in ("(", "[", "{")) - (token.text in (")", "]", "}"))
        if depth < 0:
            break
    return False
