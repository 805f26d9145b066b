"""TeX's first pass: comments dropped, macros defined and expanded, other files pulled in."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from derive.errors import DeriveError
from proofs.documents.source.text import Text

DEEPEST_MACRO = 100
MOST_FROM_ONE_CALL = 200_000
MOST_FROM_ALL_CALLS = 10_000_000
"""Characters that macros may write. Each call counts for `_COST_OF_CALL` more, so that empty macros are bounded too."""
_COST_OF_CALL = 20

NOTE_START, NOTE_END, RUNAWAY = "\ue001", "\ue002", "\ue003"
"""Marks left in the output: around a `derive:` comment, and in place of a macro that does not end."""

_NEXT = re.compile(r"%[^\n]*(?:\n(?=[ \t]*[^\s]))?|\\(?:begin|end)\s*\{[A-Za-z*]+\}|\\[A-Za-z]+|\\.", re.DOTALL)
_TOKEN = re.compile(r"\\[A-Za-z@]+|\\.|.", re.DOTALL)
_BRACES = re.compile(r"\\.|%[^\n]*|[{}\[\]]", re.DOTALL)
_BLANK = re.compile(r"\s*")
_NOTE = re.compile(r"%+\s*derive\s*:(.*)", re.IGNORECASE)
_PARAMETER = re.compile(r"#([1-9#])")
_PARAMETER_TEXT = re.compile(r"[^{]{0,60}")
_CONDITIONAL = re.compile(r"\\(?:if(?!f\b|thenelse)[a-z]*|fi|else)(?![A-Za-z])")
_VERBATIM = re.compile(r"\\begin\s*\{((?:[vV]erbatim|lstlisting|minted|comment|alltt|tikzpicture|filecontents)\*?)\}")
_OPENS_MATHS = re.compile(r"\\begin\s*\{(?:equation|align|gather|eqnarray|multline|[pbv]?matrix|array|cases)|\\\[|\$")
_KEPT = frozenset(
    r"""\section \subsection \subsubsection \chapter \paragraph \item \begin \end \label \tag \ref \eqref \left \right
    \frac \boxed \text \sum \prod \int \log \exp \bar \hat \tilde \vec \mathbf \top \Pr \det \le \ge""".split()
)
"""Commands that people redefine for their looks only."""

PACKAGE_MACROS = r"""
\def\RR{\mathbb{R}} \def\reals{\mathbb{R}} \def\Reals{\mathbb{R}} \def\EE{\mathbb{E}} \def\PP{\mathbb{P}}
\def\NN{\mathbb{N}} \def\ZZ{\mathbb{Z}} \def\dd{\,\mathrm{d}} \def\qty{} \def\xspace{} \def\relax{} \def\protect{}
\def\eqqcolon{=:} \def\vb#1{\mathbf{#1}} \def\grad{\nabla} \def\qq#1{\quad\text{#1}\quad} \def\given{\mid}
\def\Aboxed#1{\boxed{#1}} \def\mathbold#1{\mathbf{#1}} \def\symbf#1{\mathbf{#1}} \def\bold#1{\mathbf{#1}}
"""
"""What common packages and sites define."""


@dataclass(frozen=True)
class _Macro:
    body: str
    count: int = 0
    default: str | None = None
    """Of an optional first argument."""
    starred: bool = False


@dataclass
class _Frame:
    text: Text
    depth: int
    """How many macros deep; 0 for a file."""
    at: int = 0


class Expander:
    """Remembers macros from one call of `expand` to the next. `load` gives the text of an included file."""

    def __init__(self, load: Callable[[str, Text], Text | None]) -> None:
        self.runaways: list[Text] = []
        self._load = load
        self._macros: dict[str, _Macro] = {}
        self._frames: list[_Frame] = []
        self._written = self._written_before_call = 0
        self.expand(Text.standing_for(PACKAGE_MACROS, 0, 0))
        self._from_packages = dict(self._macros)

    def expand(self, text: Text) -> Text:
        self._frames = [_Frame(text, 0)]
        output: list[Text | None] = []
        while self._frames:
            frame = self._frames[-1]
            match = _NEXT.search(frame.text.string, frame.at)
            output.append(frame.text[frame.at : match.start() if match else None])
            if match is None:
                self._frames.pop()
                continue
            frame.at = match.end()
            if frame.depth == 0:
                self._written_before_call = self._written
            output.append(self._run(frame.text[match.start() : match.end()], frame))
        return Text.join(filter(None, output))

    def _run(self, command: Text, frame: _Frame) -> Text | None:
        name = command.string if command.string[0] == "%" else command.string.replace(" {", "{")
        if name[0] == "%":
            note = _NOTE.match(name)
            return Text.standing_for(f"{NOTE_START}{note[1]}{NOTE_END}", *_ends(command)) if note else None
        if name in self._macros:
            return self._call(self._macros[name], command, frame.depth)
        if verbatim := _VERBATIM.match(name):
            self._skip_past(frame, rf"\end{{{verbatim[1]}}}")
        elif name in (r"\verb", r"\lstinline"):
            frame.at += 1
            self._skip_past(frame, frame.text.string[frame.at - 1 : frame.at])
        elif name == r"\iffalse":
            self._skip_conditional(frame)
        elif name in (r"\input", r"\include", r"\subfile"):
            self._include(command, frame)
        elif name in (r"\pdv", r"\dv", r"\odv"):
            return self._derivative(command, frame.depth)
        elif name in _DEFINERS:
            _DEFINERS[name](self, name)
        else:
            return command
        return None

    def _call(self, macro: _Macro, command: Text, depth: int) -> Text | None:
        start, end = _ends(command)
        arguments = []
        if macro.starred and not self._take("*"):
            self._group("[")
        if macro.default is not None:
            given = self._group("[")
            arguments.append(Text.standing_for(macro.default, start, end) if given is None else given)
        arguments += [self._argument() for _ in range(macro.count - len(arguments))]
        return self._write(macro.body, arguments, command, depth)

    def _write(self, body: str, arguments: list[Text], command: Text, depth: int) -> Text | None:
        (start, end), last = _ends(command), self._frames[-1]
        end = max(end, last.text.ends[last.at - 1]) if last.at else end
        pieces = _PARAMETER.split(body)
        used = {str(number): argument for number, argument in enumerate(arguments, 1)}
        size = len(body) + sum(len(used.get(piece, "")) for piece in pieces[1::2])
        self._written += size + _COST_OF_CALL
        if self._written > MOST_FROM_ALL_CALLS:
            raise DeriveError(f"the macros write more than the limit of {MOST_FROM_ALL_CALLS:,} characters")
        if depth >= DEEPEST_MACRO or self._written - self._written_before_call > MOST_FROM_ONE_CALL:
            while self._frames[-1].depth:
                self._frames.pop()
            self.runaways.append(command)
            return Text.standing_for(RUNAWAY, start, end)
        parts = [
            used[piece] if at % 2 and piece in used else Text.standing_for(piece, start, end)
            for at, piece in enumerate(pieces)
        ]
        self._frames.append(_Frame(Text.join(parts), depth + 1))
        return None

    def _derivative(self, command: Text, depth: int) -> Text | None:
        r"""The physics package's \pdv{x}, \pdv{f}{x}, \pdv[2]{f}{x} and \pdv{f}{x}{y}."""
        self._take("*")
        order, arguments = self._group("["), [self._argument()]
        while len(arguments) < 3 and self._frames[-1].text.string.startswith("{", self._frames[-1].at):
            arguments.append(self._argument())
        sign, power = r"\partial" if command.string == r"\pdv" else "d", f"^{{{order.string}}}" if order else ""
        bodies = [
            rf"\frac{{{sign}{power}}}{{{sign} #1{power}}}",
            rf"\frac{{{sign}{power} #1}}{{{sign} #2{power}}}",
            rf"\frac{{{sign}^2 #1}}{{{sign} #2 {sign} #3}}",
        ]
        return self._write(bodies[len(arguments) - 1], arguments, command, depth)

    def _include(self, command: Text, frame: _Frame) -> None:
        name = self._group("{")
        if name is None and (bare := re.compile(r"\s*([\w./-]+)").match(frame.text.string, frame.at)):
            name, frame.at = frame.text[bare.start(1) : bare.end()], bare.end()
        if name and (text := self._load(name.string.strip(), command)):
            self._frames.append(_Frame(text, 0))

    def _define(self, name: str, macro: _Macro) -> None:
        if name.startswith("\\") and name not in _KEPT:
            self._macros[name] = macro

    def _signature(self) -> tuple[int, str | None]:
        count = self._group("[")
        default = self._group("[") if count else None
        digits = count.string.strip() if count else ""
        return int(digits) if digits in list("123456789") else 0, None if default is None else default.string

    def _new_command(self, definer: str) -> None:
        self._take("*")
        name, signature = self._argument().string.strip(), self._signature()
        body = self._argument().string
        if definer != r"\providecommand" or self._macros.get(name) is self._from_packages.get(name):
            self._define(name, _Macro(body, *signature))

    def _new_environment(self, _: str) -> None:
        """Only one that holds maths is expanded: the name of any other says more than its layout."""
        self._take("*")
        name, signature = self._argument().string.strip(), self._signature()
        opening, closing = self._argument().string, self._argument().string
        if _OPENS_MATHS.search(opening):
            self._define(rf"\begin{{{name}}}", _Macro(opening, *signature))
            self._define(rf"\end{{{name}}}", _Macro(closing))

    def _def(self, _: str) -> None:
        name, frame = self._argument().string, self._frames[-1]
        parameters = _PARAMETER_TEXT.match(frame.text.string, frame.at)
        assert parameters is not None
        frame.at = parameters.end()
        body = self._argument().string
        if re.fullmatch(r"(\s*#\d)*\s*", parameters[0]):
            self._define(name, _Macro(body, parameters[0].count("#")))

    def _let(self, _: str) -> None:
        name = self._argument().string
        self._take("=")
        meaning = self._argument().string
        if meaning == r"\relax":
            self._macros.pop(name, None)
        elif meaning in self._macros or meaning != name:
            self._define(name, self._macros.get(meaning, _Macro(meaning)))

    def _operator(self, _: str) -> None:
        self._take("*")
        name, word = self._argument().string.strip(), self._argument().string
        self._define(name, _Macro(word if re.match(r"\\(math|text)", word) else rf"\operatorname{{{word}}}"))

    def _delimiter(self, _: str) -> None:
        name, left, right = (self._argument().string.strip() for _ in range(3))
        self._define(name, _Macro(rf"\left{left} #1 \right{right}", 1, starred=True))

    def _next_character(self) -> tuple[_Frame, int]:
        """An argument may follow the macro whose body ends in this call."""
        while True:
            frame = self._frames[-1]
            at = _BLANK.match(frame.text.string, frame.at).end()  # type: ignore[union-attr]
            if at < len(frame.text) or frame.depth == 0:
                return frame, at
            self._frames.pop()

    def _take(self, character: str) -> bool:
        frame, at = self._next_character()
        if found := frame.text.string.startswith(character, at):
            frame.at = at + 1
        return found

    def _group(self, opener: str) -> Text | None:
        """One that is never closed ends with its paragraph."""
        if not self._take(opener):
            return None
        frame, depth = self._frames[-1], 0
        start, string = frame.at, frame.text.string
        for match in _BRACES.finditer(string, start, start + MOST_FROM_ONE_CALL):
            if depth == 0 and match[0] == ("}" if opener == "{" else "]"):
                frame.at = match.end()
                return frame.text[start : match.start()]
            depth += (match[0] == "{") - (match[0] == "}")
        self._written += min(len(string) - start, MOST_FROM_ONE_CALL) // 4
        if self._written > MOST_FROM_ALL_CALLS:
            raise DeriveError("too many braces are never closed")
        return frame.text[start:start]

    def _argument(self) -> Text:
        if (group := self._group("{")) is not None:
            return group
        frame, at = self._next_character()
        token = _TOKEN.match(frame.text.string, at)
        frame.at = token.end() if token else at
        return frame.text[at : frame.at]

    def _skip_past(self, frame: _Frame, closer: str) -> None:
        found = frame.text.string.find(closer, frame.at)
        frame.at = found + len(closer) if found >= 0 else len(frame.text)

    def _skip_conditional(self, frame: _Frame) -> None:
        depth = 1
        for match in _CONDITIONAL.finditer(frame.text.string, frame.at):
            depth += match[0].startswith(r"\if") - (match[0] == r"\fi")
            if depth == 0 or (depth == 1 and match[0] == r"\else"):
                frame.at = match.end()
                return
        frame.at = len(frame.text)


def _ends(text: Text) -> tuple[int, int]:
    return text.starts[0], text.ends[-1]


_DEFINERS: dict[str, Callable[[Expander, str], None]] = {
    **dict.fromkeys(
        [r"\newcommand", r"\renewcommand", r"\providecommand", r"\DeclareRobustCommand"], Expander._new_command
    ),
    **dict.fromkeys([r"\newenvironment", r"\renewenvironment"], Expander._new_environment),
    **dict.fromkeys([r"\def", r"\gdef", r"\edef"], Expander._def),
    r"\let": Expander._let,
    r"\DeclareMathOperator": Expander._operator,
    r"\DeclarePairedDelimiter": Expander._delimiter,
}
