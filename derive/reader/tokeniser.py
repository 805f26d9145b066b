"""From text to tokens, with brackets matched, layout dropped and fonts folded into the letters."""

import re
from functools import lru_cache, partial

from derive.errors import ReadError
from derive.reader import vocabulary as v
from derive.reader.bars import pair_bars
from derive.reader.brackets import nest
from derive.reader.spelling import spell
from derive.reader.tokens import BRACKETS, RELATIONS, Cursor, Token, Tokens, error, has, split, unwrapped
from derive.tree.nodes import Span

MOST_CHARACTERS = 50_000
MOST_DIGITS = 1_000

_PIECE = re.compile(
    r"""(?P<blank> \s+ | %[^\n]* )
    | (?P<letters> [A-Za-z]+ )
    | (?P<loose> \\(?:begin|end) \s* \{[A-Za-z*]+\} | \\operatorname\* | \\not \s* = | : \s* = )
    | \\[A-Za-z]+ | \\. | [<>=]= | =: | (?<![_^{])\*\* | -> | \.\.\.?
    | (?P<number> [0-9]+ (?: \{,\}[0-9]{3} | \\,[0-9]{3}(?![0-9]) )* (?: \.[0-9]+ )? | \.[0-9]+ )
    | .""",
    re.DOTALL | re.VERBOSE,
)
_ARGUMENT_FOLLOWS = re.compile(r"\s*(\(|\[|\\left|\\\{|\\[bB]ig|[_|])")
_REMARK = re.compile(
    r"""\\q?quad \s* (?P<remark> \( \\text\{ [^{}]* \} \)
    | \\text\{ \s* (?: \( [^{}]* \) | \[ [^{}]* \] | (?:by|since|because|using|from) \s [^{}]* ) \} ) [\s.,]* $""",
    re.VERBOSE,
)
_ROWS_ONLY = frozenset(["align", "aligned", "equation", "split", "gather", "gathered", "multline", "eqnarray"])
_NO_SCRIPT = RELATIONS | {"_", "^", ",", ";", "&"}
_BINARY = frozenset(command for command, sign in v.SIGNS.items() if sign in ("frac", "binom"))
_CONNECTIVES = {"wedge": "and", "vee": "or"}
_BIG_LETTERS = {r"\Sigma": "sum", r"\Pi": "prod"}
_SUPERSCRIPTS = {"²": "2", "³": "3", "ᵀ": "T"}


@lru_cache(maxsize=2048)
def tokenise(source: str) -> Tokens:
    if len(source) > MOST_CHARACTERS:
        raise ReadError(f"a formula may have at most {MOST_CHARACTERS:,} characters, and this has {len(source):,}")
    remark = _REMARK.search(source) if "quad" in source else None
    tokens = pair_bars(_normalise(nest(_pieces(source, 0, remark.start() if remark else len(source)))))
    return (*tokens, Token("sign", "remark", source, *remark.span("remark"))) if remark else tokens


def _pieces(source: str, start: int, end: int) -> list[Token]:
    pieces: list[Token] = []
    for match in _PIECE.finditer(source, start, end):
        kind, text, (first, last) = match.lastgroup, match[0], match.span()
        if kind == "blank" or text in v.LAYOUT:
            continue
        if kind == "letters":
            pieces += _letters(text, source, first, last)
        elif kind == "number":
            if len(text) > MOST_DIGITS:
                raise ReadError(f"a number may have at most {MOST_DIGITS:,} digits", source, Span(first, last))
            pieces.append(Token("number", text.replace("{,}", "").replace(r"\,", ""), source, first, last))
        elif text in _SUPERSCRIPTS:
            script = Token("letter" if text == "ᵀ" else "number", _SUPERSCRIPTS[text], source, first, last)
            pieces += [Token("command", "^", source, first, last), script]
        else:
            text = "".join(text.split()).removesuffix("*") if kind == "loose" else text
            pieces.append(Token("command", text, source, first, last))
    return pieces


def _letters(text: str, source: str, start: int, end: int) -> list[Token]:
    """A word that has lost its backslash, or else a product of letters."""
    is_label = text in v.LABELS and source[start - 2 : start] in ("_{", "^{") and source[end : end + 1] == "}"
    if is_label or text in v.ALWAYS_WORDS or (text in v.BARE_WORDS and _ARGUMENT_FOLLOWS.match(source, end)):
        return [Token("word", text, source, start, end)]
    return [Token("letter", each, source, at, at + 1) for at, each in enumerate(text, start)]


def _normalise(tokens: Tokens) -> Tokens:
    result: list[Token] = []
    cursor = Cursor(_single_digit_arguments(tokens))
    while cursor:
        token = cursor.next()
        if token.kind in ("letter", "number"):
            result.append(token)
            continue
        for each in _translate(token, cursor):
            if each.word and result and (joined := _joined(result[-1], each)):
                result[-1] = joined
            else:
                result.append(each)
    for place, script in enumerate(result, 1):
        if script.sign in ("_", "^") and (place == len(result) or result[place].sign in _NO_SCRIPT):
            raise error("a subscript or a superscript is missing here", script)
        if script.sign == "_" and place > 1 and result[place - 2].is_letter(*_BIG_LETTERS):
            if has(result[place].inside, ["=", "<=", "in"]):  # Σ_{i=1}^n, with the letter for the sign
                result[place - 2] = result[place - 2].standing_for("sign", _BIG_LETTERS[result[place - 2].text])
    return _with_connectives(tuple(result))


def _joined(first: Token, word: Token) -> Token | None:
    r"""One word that is written in two parts, as \arg\max and \mathbb{V}\text{ar} are."""
    if word.word in ("max", "min") and first.word == "arg":
        return first._replace(text="arg" + word.word, end=word.end)
    if word.word in ("ar", "ov") and first.is_letter(r"\mathbb{V}", r"\mathbb{C}"):
        return word._replace(text="Var" if word.word == "ar" else "Cov", start=first.start)
    return None


def _with_connectives(tokens: Tokens) -> Tokens:
    """∧ and ∨ join conditions; between values they stay, as the minimum and the maximum."""
    if not has(tokens, _CONNECTIVES):
        return tokens
    if not all(has(unwrapped(run, *BRACKETS), RELATIONS) for run in split(tokens, *_CONNECTIVES)):
        return tokens
    return tuple(each._replace(text=_CONNECTIVES[each.sign]) if each.sign in _CONNECTIVES else each for each in tokens)


def _single_digit_arguments(tokens: Tokens) -> Tokens:
    r"""As in TeX, \frac12 is a half."""
    result: list[Token] = []
    wanted = 0
    for token in tokens:
        while wanted and _has_more_digits(token):
            digit, token = _after_first_digit(token)
            result.append(digit)
            wanted -= 1
        result.append(token)
        wanted = 2 if token.text in _BINARY else wanted and wanted - 1
    return tuple(result)


def with_one_digit_exponents(tokens: Tokens) -> Tokens:
    """x^23 as TeX sets it, x² · 3."""
    result: list[Token] = []
    for token in tokens:
        if result and result[-1].sign == "^" and _has_more_digits(token):
            result += _after_first_digit(token)
        else:
            result.append(token._replace(inside=with_one_digit_exponents(token.inside)) if token.inside else token)
    return tuple(result)


def _has_more_digits(token: Token) -> bool:
    return token.kind == "number" and len(token.text) > 1 and token.text[1] != "."


def _after_first_digit(number: Token) -> tuple[Token, Token]:
    middle = number.start + 1
    return number._replace(text=number.text[0], end=middle), number._replace(text=number.text[1:], start=middle)


def _translate(token: Token, cursor: Cursor) -> Tokens:
    """What a raw token stands for, taking its arguments from the cursor."""
    text = token.text
    if token.kind == "group":
        return _group(token)
    if token.kind != "command":
        return (token,)
    if text in v.SIGNS:
        return (token.standing_for("sign", v.SIGNS[text]),)
    if text in v.LETTERS:
        return (token.standing_for("letter", v.LETTERS[text]),)
    if text[1:] in v.OPERATOR_COMMANDS:
        return (token.standing_for("word", text[1:]),)
    if text in (r"\iint", r"\iiint"):
        return (token.standing_for("sign", "int"),) * text.count("i")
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
    if text in (r"\norm", r"\abs") and cursor.sign == "{}":
        argument = cursor.next()
        return _group(argument._replace(text="‖‖" if text == r"\norm" else "||", start=token.start))
    if text in (r"\pdv", r"\dv", r"\odv"):
        return _normalise(_as_fraction(token, cursor))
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


def _as_fraction(command: Token, cursor: Cursor) -> Tokens:
    r"""The physics package's \pdv{x}, \pdv{f}{x}, \pdv[2]{f}{x} and \pdv{f}{x}{y}."""
    raw = partial(command.standing_for, "command")
    order, arguments = cursor.take("[]"), [cursor.argument()]
    while len(arguments) < 3 and cursor.sign == "{}":
        arguments.append(cursor.argument())
    function, *variables = arguments if len(arguments) > 1 else ((), *arguments)
    mark = raw(r"\partial" if command.text == r"\pdv" else r"\dd")
    power = (raw("^"), order._replace(text="{}")) if order else ()
    total = (raw("^"), command.standing_for("number", "2")) if len(variables) > 1 else power
    below = tuple(token for variable in variables for token in (mark, *variable, *power))
    braces = command._replace(kind="group", text="{}", end=cursor.peek(-1).end)
    return raw(r"\frac"), braces._replace(inside=(mark, *total, *function)), braces._replace(inside=below)


def _stacked(command: Token, note: Token, main: Tokens) -> Tokens:
    if main and (main[-1].word or main[-1].is_letter(r"\mathbb{E}", "E")) and command.text == r"\underset":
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
    first = inside[0]._replace(start=font.start, end=argument.end if len(inside) == 1 else inside[0].end)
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
    is_script = [False, *(each.sign in ("_", "^") for each in inside)]
    return tuple(
        each._replace(bold=True) if each.kind == "letter" and not in_script else each
        for each, in_script in zip((first, *inside[1:]), is_script, strict=False)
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
                raise error("this text cannot be read as a name or a condition: leave a remark out", whole)
            result += _normalise(nest(_pieces(source, *part.span(1 if part[1] is not None else 0))))
        elif word.lower() in v.CONNECTIVES:
            result.append(whole._replace(kind="sign", text=v.CONNECTIVES[word.lower()]))
        elif word.lower() == "logdet":
            result += [whole.standing_for("word", "log"), whole.standing_for("word", "det")]
        elif word == "Id":
            result.append(whole.standing_for("letter", r"\mathbb{I}"))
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
