"""LaTeX as MathML, which browsers typeset by themselves."""

import html
import re
from collections.abc import Iterator
from functools import lru_cache
from xml.etree.ElementTree import Element

from latex2mathml.converter import convert_to_element
from markupsafe import Markup

_TAGS = frozenset(
    "math mrow mi mn mo mtext mspace mfrac msqrt mroot msub msup msubsup munder mover munderover mtable mtr mtd mstyle "
    "mpadded mphantom menclose".split()
)
_ATTRIBUTES = frozenset(
    "displaystyle scriptlevel mathvariant stretchy fence form accent movablelimits linethickness width minsize maxsize "
    "columnalign lspace rspace".split()
)
_STRUCTURE = re.compile(r"\\begin\s*\{\w+\*?\}|\\end\s*\{\w+\*?\}|\\\\|\\.|[{}&]")
_ROW_LAYOUT = re.compile(r"\\(?:begin|end)\s*\{(?:aligned|split|gathered|align)\*?\}")
_UNTYPESET = re.compile(r"\\(?:label|tag\*?)\s*\{[^{}]*\}|\\(?:nonumber|notag)\b|^\s*\[\d[^\]]*\]")


@lru_cache(maxsize=4096)
def mathml(latex: str, display: bool = False) -> Markup:
    """Shown as source where it cannot be typeset."""
    source = _UNTYPESET.sub("", latex).strip()
    if not source:
        return Markup()
    try:
        element = convert_to_element(source)
        element.attrib = {"displaystyle": str(display).lower()}
        return Markup(_serialised(element))
    except Exception:  # the converter has no common base class for its errors
        return Markup("<code>{}</code>").format(source)


def rows_of(display: str) -> Iterator[tuple[str, str, int, int]]:
    """Each row's text before and after its first &, and where the row starts and ends."""
    text = _ROW_LAYOUT.sub(lambda match: " " * len(match[0]), display) + r"\\"
    depth, start, tabs = 0, 0, []
    for match in _STRUCTURE.finditer(text):
        sign = match[0]
        depth += (sign == "{" or sign.startswith(r"\begin")) - (sign == "}" or sign.startswith(r"\end"))
        if sign == "&" and depth <= 0:
            tabs.append(match.start())
        elif sign == r"\\" and (depth <= 0 or match.end() == len(text)):
            cells = [
                text[first + 1 : last] for first, last in zip([start - 1, *tabs], [*tabs, match.start()], strict=True)
            ]
            if any(cell.strip() for cell in cells):
                left, *right = cells if tabs else ["", *cells]
                yield left, r" \quad ".join(cell for cell in right if cell.strip()), start, match.end()
            start, tabs = match.end(), []


def _serialised(element: Element) -> str:
    """Written out here because the converter's own serialiser unescapes what it has escaped."""
    tag = element.tag if element.tag in _TAGS else "mrow"
    attributes = "".join(
        f' {name}="{html.escape(value)}"' for name, value in element.attrib.items() if name in _ATTRIBUTES
    )
    text = html.escape(html.unescape(element.text or ""))
    if text == "~":  # the converter's \sim, which would get no spacing
        tag, text = "mo", "∼"
    return f"<{tag}{attributes}>{text}{''.join(map(_serialised, element))}</{tag}>"
