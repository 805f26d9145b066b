"""Python identifiers for LaTeX names. Only ASCII letters, digits and underscores get through."""

import builtins
import keyword
import re
import unicodedata
from collections.abc import Iterable

_FONTS = re.compile(r"\\(math[a-z]+|text[a-z]*|operatorname|boldsymbol|bm|pmb|rm|bf|vec)(?![a-zA-Z])")
_ACCENTS = re.compile(r"\\(?:wide|over)?(hat|bar|tilde|dot|ddot|check|line)(?![a-zA-Z])\s*(\{[^{}]*\}|\\?[a-zA-Z]+)")
_MARKS = {"'": "_prime", "*": "_star", "+": "_plus", "-": "_minus"}
_RESERVED = frozenset(
    (
        *keyword.kwlist,
        *dir(builtins),
        *("np", "jnp", "jax", "torch", "numba", "math", "os", "sys", "special", "linalg", "sparse", "pytest"),
        *("Any", "ArrayLike", "Callable", "Iterator", "ThreadPoolExecutor", "overload", "suppress"),
        *("rows", "start", "first", "last", "count", "row", "partial"),  # the generated loops use these
        *("l", "O", "I"),  # linters take them for digits
    )
)


def identifier(name: str) -> str:
    name = _ACCENTS.sub(lambda found: f"{found[2]}_{found[1].replace('line', 'bar')}", _FONTS.sub("", name))
    letters = (_MARKS.get(each, each) if each.isascii() else _spelt(each) for each in name)
    word = "_".join(re.findall("[a-zA-Z0-9]+", "".join(letters))) or "value"
    word = f"x{word}" if word[0].isdigit() else word
    return f"{word}_" if word in _RESERVED else word


def _spelt(letter: str) -> str:
    words = unicodedata.name(letter, "").split() or [""]
    return f"_{words[-1].title() if 'CAPITAL' in words else words[-1].lower()}_"


class Names:
    """Hands out identifiers, each once."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self.taken = set(taken)

    def new(self, wanted: str) -> str:
        word = name = identifier(wanted)
        for suffix in range(2, len(self.taken) + 3):
            if name not in self.taken:
                break
            name = f"{word.rstrip('_')}_{suffix}"
        self.taken.add(name)
        return name
