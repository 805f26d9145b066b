"""From text to tokens, with brackets matched, layout dropped and fonts folded into the letters."""

import re
from functools import lru_cache

from derive.errors import ReadError
from derive.reader import vocabulary as v
from derive.reader.bars import pair_bars
from derive.reader.spelling import spell
from derive.reader.tokens import BRACKETS, RELATIONS, Cursor, Token, Tokens, cut, error, has, split, unwrapped
from derive.tree.nodes import Span

MOST_CHARACTERS = 50_000
MOST_DIGITS = 1_000
DEEPEST_NESTING = 40

_PIECE = re.compile(
    r"(?P<blank>\s+|%[^\n]*)|\\(?:begin|end)\s*\{[A-Za-z*]+\}|\\operatorname\*|\\not\s*=|\\[A-Za-z]+|\\.|:\s*=|[<>=]=|->"
    r"|\.\.\.?|(?P<number>[0-9]+(?:\{,\}[0-9]{3}|\\,[0-9]{3}(?![0-9]))*(?:\.[0-9]+)?|\.[0-9]+)|(?P<letters>[A-Za-z]+)|.",
    re.DOTALL,
)
_ARGUMENT_FOLLOWS = re.compile(r"\s*(\(|\[|\\left|\\\{|\\[bB]ig|[_|])")
_ROWS_ONLY = frozenset(["align", "aligned", "equation", "split", "gather", "gathered", "multline", "eqnarray"])
_LOOSE_BARS = {r"\lvert": "|", r"\rvert": "|", r"\lVert": "‖", r"\rVert": "‖"}
_SUPERSCRIPTS = {"²": "2", "³": "3", "ᵀ": "T"}


@lru_cache(maxsize=2048)
def tokenise(source: str) -> Tokens:
    if len(source) > MOST_CHARACTERS:
        raise ReadError(f"a formula may have at most {MOST_CHARACTERS:,} characters, and this has {len(source):,}")
    return pair_bars(_normalise(_nest(_pieces(source, 0, len(source)))))


def _pieces(source: str, start: int, end: int) -> list[Token]:
    pieces: list[Token] = []
    for match in _PIECE.finditer(source, start, end):
        text, (first, last) = match[0], match.span()
        if match["blank"] or text in v.LAYOUT:
            continue
        if match["number"]:
            if len(text) > MOST_DIGITS:
                raise ReadError(f"a number may have at most {MOST_DIGITS:,} digits", source, Span(first, last))
            pieces.append(Token("number", re.sub(r"\{,\}|\\,", "", text), source, first, last))
        elif match["letters"]:
            takes_argument = _ARGUMENT_FOLLOWS.match(source, last) or text in ("log", "exp", "sin", "cos", "det", "ln")
            if (text in v.BARE_WORDS and takes_argument) or text == "const":
                pieces.append(Token("word", text, source, first, last))
            else:
                pieces += [Token("letter", each, source, at, at + 1) for at, each in enumerate(text, first)]
        elif text in _SUPERSCRIPTS:
            script = Token("letter" if text == "ᵀ" else "number", _SUPERSCRIPTS[text], source, first, last)
            pieces += [Token("command", "^", source, first, last), script]
        else:
            pieces.append(Token("command", re.sub(r"\s|(?<=name)\*", "", text), source, first, last))
    return pieces


def _nest(pieces: list[Token]) -> Tokens:
    """Match brackets and environments; each level of the stack starts with its opener."""
    levels: list[list[Token]] = [[]]
    cursor = Cursor(tuple(pieces))
    while cursor:
        token = cursor.next()
        text = token.text if token.kind == "command" else ""
        opener, closer = v.OPENERS.get(text), v.CLOSERS.get(text)
        if text in _LOOSE_BARS and not _has_partner(text, levels[-1], cursor):
            token, opener, closer = token._replace(text=_LOOSE_BARS[text]), None, None
        elif text in (r"\left", r"\right"):
            delimiter = cursor.next()
            token = token._replace(end=delimiter.end)
            shown = {"<": "⟨", ">": "⟩", "mid": "|"}.get(sign := v.SIGNS.get(delimiter.text, ""), sign)
            shown = v.OPENERS.get(delimiter.text) or v.CLOSERS.get(delimiter.text) or shown or delimiter.text
            opener, closer = (shown, None) if text == r"\left" else (None, shown)
        elif text.startswith((r"\begin{", r"\end{")):
            name = text[text.index("{") + 1 : -1].rstrip("*")
            opener, closer = (name, None) if text.startswith(r"\begin") else (None, name)
        if opener:
            levels.append([token._replace(text=opener)])
            if len(levels) > DEEPEST_NESTING:
                raise error(f"brackets may be nested at most {DEEPEST_NESTING} deep", token)
        elif closer:
            if len(levels) == 1:
                raise error("nothing opens this bracket", token)
            first, *inside = levels.pop()
            pair = closer if closer == first.text and len(closer) > 2 else first.text + closer
            if pair not in v.PAIRS and pair != closer:
                raise error(f"the bracket {first.text} is closed by {closer}", first, token)
            levels[-1].append(Token("group", pair, token.source, first.start, token.end, tuple(inside)))
        else:
            levels[-1].append(token)
    if len(levels) > 1:
        raise error("this bracket is never closed", levels[-1][0])
    return tuple(levels[0])


def _has_partner(bar: str, level: list[Token], cursor: Cursor) -> bool:
    r"""People also write \lvert or \rvert alone, for the bar of a condition."""
    if bar.startswith(r"\r"):
        return bool(level) and level[0].kind == "command" and level[0].text == _LOOSE_BARS[bar]
    depth = 0
    for token in cursor.rest:
        if token.text == bar.replace("l", "r", 1) and not depth:
            return True
        depth += (token.text in ("(", "[", "{")) - (token.text in (")", "]", "}"))
        if depth < 0:
            break
    return False


def _normalise(tokens: Tokens) -> Tokens:
    result: list[Token] = []
    cursor = Cursor(_single_digit_arguments(tokens))
    while cursor:
        for token in _translate(cursor.next(), cursor):
            if token.word in ("max", "min") and result and result[-1].word == "arg":
                result[-1] = result[-1]._replace(text="arg" + token.word, end=token.end)
            elif token.word in ("ar", "ov") and result and result[-1].is_letter(r"\mathbb{V}", r"\mathbb{C}"):
                result[-1] = token._replace(text="Var" if token.word == "ar" else "Cov", start=result[-1].start)
            else:
                result.append(token)
    for script, argument in zip(result, [*result[1:], None], strict=False):
        if script.sign in ("_", "^") and (argument is None or argument.sign in ("_", "^", ",", ";", "&", *RELATIONS)):
            raise error("a subscript or a superscript is missing here", script)
    return _with_connectives(tuple(result))


def _with_connectives(tokens: Tokens) -> Tokens:
    """∧ and ∨ join conditions; between values they stay, as the minimum and the maximum."""
    runs, signs = cut(tokens, ["wedge", "vee"])
    if not signs or not all(has(unwrapped(run, *BRACKETS), RELATIONS) for run in runs):
        return tokens
    return tuple(
        each._replace(text="and" if each.text == "wedge" else "or") if each in signs else each for each in tokens
    )


def _single_digit_arguments(tokens: Tokens) -> Tokens:
    r"""As in TeX, \frac12 is a half and x^23 is x² · 3, except that 10^12 is taken as it is meant."""
    result: list[Token] = []
    wanted = 0
    for token in tokens:
        while wanted and token.kind == "number" and len(token.text) > 1 and token.text[1] != ".":
            result.append(token._replace(text=token.text[0], end=token.start + 1))
            token, wanted = token._replace(text=token.text[1:], start=token.start + 1), wanted - 1
        result.append(token)
        is_binary = token.kind == "command" and v.SIGNS.get(token.text) in ("frac", "binom")
        wanted = 2 if is_binary else max(wanted - 1, 0)
    return tuple(result)


def _translate(token: Token, cursor: Cursor) -> Tokens:
    """What a raw token stands for, taking its arguments from the cursor."""
    text = token.text
    if token.kind == "group":
        return _group(token)
    if token.kind != "command":
        return (token,)
    if text in v.SIGNS or text in (r"\not=", r"\iint", r"\iiint"):
        sign = token._replace(kind="sign", text=v.SIGNS.get(text, "!=" if text == r"\not=" else "int"))
        return (sign,) * (text.count("i") if text.endswith("iint") else 1)
    if text in v.GREEK or text in v.SHORTHANDS or (len(text) == 1 and v.greek_command(text)):
        return (
            token._replace(
                kind="letter",
                text=v.SHORTHANDS.get(text) or (v.greek_command(text) if len(text) == 1 else None) or text,
            ),
        )
    if text[1:] in v.OPERATOR_COMMANDS:
        return (token._replace(kind="word", text=text[1:]),)
    if text in v.LAYOUT_WITH_ARGUMENT:
        cursor.take("[]")
        cursor.next()
        return ()
    if text in (r"\bf", r"\rm", r"\it", r"\cal", r"\sf"):
        rest = cursor.take_rest()
        font = {r"\bf": r"\mathbf", r"\cal": r"\mathcal"}.get(text, r"\mathrm")
        braces = Token("group", "{}", token.source, token.end - 1, rest[-1].end + 1 if rest else token.end, rest)
        return _in_font(token._replace(text=font), braces)
    if text in v.TEXT_FONTS or text in v.BOLD_FONTS or text in v.LETTER_FONTS or text in v.ACCENTS:
        argument = cursor.next()
        if argument.kind == "command" and argument.text in (*v.BOLD_FONTS, *v.LETTER_FONTS):
            argument = argument._replace(
                kind="group", text="{}", inside=(argument, cursor.next()), end=cursor.peek(-1).end
            )
        return _in_font(token, argument)
    if text in v.TRANSPARENT:
        return tuple(each._replace(text=",") if each.sign == "row" else each for each in _normalise(cursor.argument()))
    if text in v.FRAMES or text == r"\textcolor":
        if text == r"\textcolor":
            cursor.next()
        framed = _group(cursor.next())
        if text.endswith("brace") and cursor.peek().text in ("_", "^"):
            cursor.place += 2  # the label
        return framed
    if text in (r"\underset", r"\overset", r"\stackrel"):
        return _stacked(token, cursor.next(), _normalise(cursor.argument()))
    if text in (r"\norm", r"\abs") and cursor.peek().sign == "{}":
        argument = cursor.next()
        return _group(argument._replace(text="‖‖" if text == r"\norm" else "||", start=token.start))
    hint = r": write \operatorname{" + text[1:] + "} for a function or a name" if text[1:].isalpha() else ""
    raise error(f"{text} is not a sign or a command that can be read here{hint}", token)


def _group(token: Token) -> Tokens:
    if token.kind != "group":
        return _normalise((token,))
    inside = token.inside
    if token.text in ("array", "subarray") and inside and inside[0].sign == "{}":
        inside = inside[1:]  # the alignment of the columns
    inside = _normalise(inside)
    if token.text in _ROWS_ONLY:
        return tuple(each for each in inside if each.sign not in ("&", "row"))
    return (token._replace(inside=pair_bars(inside)),)


def _stacked(command: Token, note: Token, main: Tokens) -> Tokens:
    if main and main[-1].kind == "word" and command.text == r"\underset":
        return *main, command._replace(kind="sign", text="_"), *_group(note)
    if len(main) != 1 or main[0].kind != "sign":
        raise error(f"{command.text} is read over a relation or under an operator only", command)
    remark = note.source[note.start : note.end]
    if main[0].text == "=" and re.search(r"def|triangle|Delta", remark):
        return (main[0]._replace(text=":="),)
    if not re.search(r"i\.?\s*i\.?\s*d|ind|^\{?(\\\w+\{)?\(.*\)", remark):
        raise error("this note may change what the relation means: leave it out", note)
    return main


def _in_font(font: Token, argument: Token) -> Tokens:
    if font.text in v.TEXT_FONTS:
        return _text(font, argument)
    inside = _normalise(argument.contents)
    if not inside:
        return ()
    whole = {"start": font.start, "end": argument.end}
    first = inside[0]._replace(**whole) if len(inside) == 1 else inside[0]._replace(start=font.start)  # type: ignore[arg-type]
    if font.text in v.ACCENTS:
        accent = v.ACCENTS[font.text]
        scripts_follow = len(inside) == 3 and (inside[1].sign == "_" or (inside[1].sign, accent) == ("^", r"\hat"))
        if first.kind == "letter" and (len(inside) == 1 or scripts_follow):
            return first._replace(text=f"{accent}{{{first.text}}}"), *inside[1:]
        return (Token("letter", f"{accent}{{{spell(inside)}}}", font.source, font.start, argument.end),)
    if first.kind == "number" and first.text in ("0", "1"):
        return first._replace(kind="letter", text=rf"\mathbf{{{first.text}}}"), *inside[1:]
    if font.text in v.LETTER_FONTS:
        if len(inside) > 1 and all(each.kind == "letter" for each in inside):
            return (Token("word", "".join(each.text for each in inside), font.source, font.start, argument.end),)
        return first._replace(kind="letter", text=f"{v.LETTER_FONTS[font.text]}{{{first.text}}}"), *inside[1:]
    inside = (first, *inside[1:])
    return tuple(
        each._replace(bold=True)
        if each.kind == "letter" and (at == 0 or inside[at - 1].sign not in "_^" or not inside[at - 1].sign)
        else each
        for at, each in enumerate(inside)
    )


def _text(font: Token, argument: Token) -> Tokens:
    """A word, a letter or a connective, with any $maths$ between them."""
    source = font.source
    start, end = (argument.start + 1, argument.end - 1) if argument.sign == "{}" else (argument.start, argument.end)
    result: list[Token] = []
    for part in re.compile(r"\$([^$]*)\$|[^$]+").finditer(source, start, end):
        word = re.sub(r"\\[,;:! ]|[\s.,\-~*]", "", part[0])
        whole = font._replace(end=argument.end, text=word)
        if part[1] is not None or not re.fullmatch(r"[A-Za-z][A-Za-z0-9]*|", word):
            if part[1] is None and font.text.startswith(r"\text") and re.search(r"(?<![\\A-Za-z])[A-Za-z]{2}", part[0]):
                raise error("this text cannot be read as a name or a condition", whole)
            result += _normalise(_nest(_pieces(source, *part.span(1 if part[1] is not None else 0))))
        elif word.lower() in v.CONNECTIVES:
            result.append(whole._replace(kind="sign", text=v.CONNECTIVES[word.lower()]))
        elif word:
            result.append(whole._replace(kind="letter" if len(word) == 1 else "word", upright=True))
    return tuple(result)


def table_of(environment: Token) -> list[list[Tokens]]:
    """The cells of a matrix or of `cases`, row by row."""
    rows = [row[1:] if row and _is_length(row[0]) else row for row in split(environment.inside, "row")]
    return [split(row, "&") for row in rows if row]


def _is_length(token: Token) -> bool:
    r"""The [2pt] of `\\[2pt]`."""
    return bool(re.fullmatch(r"\[\s*-?[\d.]+\s*(pt|em|ex|mm|cm)\s*\]", token.source[token.start : token.end]))
