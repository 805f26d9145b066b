"""A module's text as it grows: functions, then the helpers, constants and imports that they turn out to use."""

import re
import textwrap
from collections.abc import Callable, Iterable, Sequence

from numeric.codegen.names import Names
from numeric.codegen.printing.expressions import constant_name
from numeric.codegen.printing.helpers import ARRAY_TYPES, COMPANIONS, DECORATORS, PREAMBLES, helpers, imports
from numeric.codegen.terms.core import Term, walk
from numeric.codegen.terms.operations import OPERATIONS

WIDTH = 116


def indented(lines: Iterable[str]) -> list[str]:
    return [f"    {line}" if line else "" for line in lines]


def listed(items: Sequence[str]) -> str:
    return f"({', '.join(items)}{',' * (len(items) == 1)})"


def docstring(text: str) -> list[str]:
    """Whatever the text holds, it stays inside the string."""
    lines = []
    for line in text.strip().replace('"', "'").split("\n"):
        line = "".join(each if each.isprintable() else " " for each in line).rstrip()
        margin = " " * (len(line) - len(line.lstrip()))
        lines += textwrap.wrap(
            line, WIDTH - 8, subsequent_indent=margin + "    " * bool(margin), break_on_hyphens=False
        ) or [""]
    if len(lines) == 1 and "\\" not in lines[0]:
        return [f'"""{lines[0]}"""']
    return [f'r"""{lines[0]}', *lines[1:], '"""']


def _folded(line: str) -> list[str]:
    """A long statement goes into brackets, where it can break at any space."""
    found = re.fullmatch(r"( *)(def \w+\(|return |.*? \+?= |)(.*)", line)
    if len(line) <= WIDTH or not found or not found[2]:
        return [line]
    margin, head, rest = found.groups()
    rest, arrow, result = rest.rpartition(") -> ") if head.startswith("def") else (rest, ")", "")
    pieces = textwrap.wrap(rest, WIDTH - len(margin) - 4, break_long_words=False, break_on_hyphens=False)
    return [
        f"{margin}{head}{'(' * (not result)}",
        *(f"{margin}    {piece}" for piece in pieces),
        f"{margin}{arrow}{result}",
    ]


class Source:
    def __init__(self, target: str) -> None:
        self.target, self.array_type = target, ARRAY_TYPES[target]
        self._helpers = helpers(target)
        self._names = Names(name.removeprefix("_") for name in (*self._helpers, *OPERATIONS))
        self._constants: dict[str, tuple[float, ...]] = {}
        self._functions: list[tuple[bool, str]] = []
        self._mentioned: set[str] = set()

    def private(self, name: str) -> str:
        return f"_{self._names.new(name)}"

    def keep_constants(self, term: Term) -> None:
        self._constants |= {constant_name(each): each.data[1] for each in walk(term) if each.op == "polynomial"}

    def add_function(
        self,
        name: str,
        parameters: Sequence[str],
        body: list[str],
        summary: str,
        decorator: str = "",
        returns: str = "Any",
    ) -> None:
        declared = ", ".join(each if ":" in each else f"{each}: Any" for each in parameters)
        head = [*([f"@{decorator}"] if decorator else []), *_folded(f"def {name}({declared}) -> {returns}:")]
        statements = [piece for line in indented(body) for piece in _folded(line)]
        self._functions.append((name.startswith("_"), "\n".join([*head, *indented(docstring(summary)), *statements])))
        self._mention("\n".join([*head, *statements]))

    def _mention(self, code: str) -> None:
        without_prose = re.sub(r'""".*?"""|"[^"\n]*"|#[^\n]*', "", code, flags=re.DOTALL)
        self._mentioned.update(re.findall(r"(?<![\w.])[A-Za-z_]\w*", without_prose))

    def text(self, summary: str, definitions: dict[str, Callable[[], None]]) -> str:
        """Each of `definitions` adds the function of that name, should anything call it."""
        available: dict[str, str | Callable[[], None]] = {**self._helpers, **definitions}
        while wanted := [name for name in available if name in self._mentioned]:
            for name in wanted:
                helper = available.pop(name)
                self._mention(f"{helper} {COMPANIONS.get(name, '')}") if isinstance(helper, str) else helper()
        used = [text for name, text in self._helpers.items() if name not in available]
        tables = [text for text in used if "def " not in text]
        for name, values in self._constants.items():
            rows = textwrap.wrap(", ".join(map(repr, values)) + ",", WIDTH - 4, break_on_hyphens=False)
            tables.append("\n".join([f"{name} = (", *indented(rows), ")"]))
        self._mention(preamble := PREAMBLES.get(self.target, ""))
        top = [
            "\n".join(docstring(summary)),
            *imports(self.target, self._mentioned.__contains__),
            preamble,
            "\n".join(tables),
        ]
        functions = [text for _, text in sorted(self._functions, key=lambda function: function[0])]
        decorators = [text for text in used if text.startswith(tuple(f"def {name}(" for name in DECORATORS))]
        others = [text for text in used if text not in (*tables, *decorators)]
        return "\n\n\n".join(["\n\n".join(filter(None, top)), *decorators, *functions, *others]) + "\n"
