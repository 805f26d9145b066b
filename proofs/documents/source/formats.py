"""From the files of a document to its pieces."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from derive.errors import DeriveError
from proofs.documents.source.macros import Expander
from proofs.documents.source.pieces import Island, Piece, latex_pieces, markdown_pieces
from proofs.documents.source.settings import SETTINGS_FILE, Settings, read_settings
from proofs.documents.source.text import Sources, Text
from proofs.files import read_text

MARKDOWN_SUFFIXES = frozenset([".md", ".markdown", ".rmd", ".qmd"])
SUFFIXES = MARKDOWN_SUFFIXES | {".tex", ".ltx", ".ipynb"}
LARGEST_TEXT = 2 * 2**20
"""Of a document with all that it includes. A notebook's code and outputs do not count."""
MOST_INCLUDED = 200

_FRONT_MATTER = re.compile(r"---[ \t]*\n.*?\n(?:---|\.\.\.)[ \t]*$", re.DOTALL | re.MULTILINE)
_PROSE_FENCE = re.compile(
    r"\{(?:note|admonition|tip|hint|warning|important|seealso|dropdown|margin|prf:\w+|exercise|solution)\}"
)
_MATHS_FENCE = re.compile(r"\{?math\}?(?:\s|$)")
_FENCE_OPTIONS = re.compile(r"(?:[ \t]*:\w+:.*\n)*")
_MACRO_DEFINITION = re.compile(r"^[ \t-]*\\(?:(?:re)?newcommand|def|DeclareMathOperator)(?![A-Za-z]).*", re.MULTILINE)


class Loader:
    """Reads one document. Nothing outside its folder is opened."""

    def __init__(self, path: Path, given: Sequence[str] = ()) -> None:
        self.path, self.files, self.sources = path, [path], Sources()
        self.absent: list[Path] = []
        self.notes: list[str] = []
        self.settings = Settings()
        self._given = given
        self._open = [str(path)]
        self._expander = Expander(self._included)

    def pieces(self) -> list[Piece]:
        suffix = self.path.suffix.lower()
        if suffix not in SUFFIXES:
            raise DeriveError(f"{self.path} is no document that can be read: these are {', '.join(sorted(SUFFIXES))}")
        content = read_text(self.path) if suffix == ".ipynb" else read_text(self.path, LARGEST_TEXT)
        pieces = [*self._from_settings(), *(Piece("given", self.sources.add(each, "--given")) for each in self._given)]
        if suffix == ".ipynb":
            for number, cell in _markdown_cells(content, self.path):
                pieces += self._markdown(self._add(cell, self.path, number))
        elif suffix in MARKDOWN_SUFFIXES:
            pieces += self._markdown(self._add(content, self.path))
        else:
            pieces += latex_pieces(self._expander.expand(self._add(content, self.path)))
        for call in self._expander.runaways[:10]:
            self._note(call, f"the macro {call.string} calls itself, or writes more than the limit")
        return [piece for piece in pieces if piece.text]

    def _from_settings(self) -> Iterator[Piece]:
        path = self.path.parent / SETTINGS_FILE
        if not path.is_file():
            self.absent.append(path)
        elif self._is_inside(path):
            self.files.append(path)
            self.settings = read_settings(path)
            self._expander.expand(self._add(self.settings.macros, path))
            for hypothesis in self.settings.given:
                yield Piece("given", self._expander.expand(self._add(hypothesis, path)))

    def _markdown(self, text: Text) -> Iterator[Piece]:
        islands = _islands(text.string)
        covered = {at for start, island in islands.items() for at in range(start, island.end) if start}
        for match in _MACRO_DEFINITION.finditer(text.string):  # Pandoc reads these outside formulas too
            if match.start() not in covered and match[0].count("{") == match[0].count("}") > 0:
                self._expander.expand(text[match.start() : match.end()])
        return markdown_pieces(text, islands, self._expander.expand)

    def _add(self, string: str, path: Path, cell: int | None = None) -> Text:
        if self.sources.size + len(string) > LARGEST_TEXT:
            raise DeriveError(f"{self.path} has more text than the limit of {LARGEST_TEXT / 2**20:g} MB")
        return self.sources.add(string, str(path), cell)

    def _included(self, name: str, command: Text) -> Text | None:
        if len(self.files) > MOST_INCLUDED:
            raise DeriveError(f"{self.path} includes more than {MOST_INCLUDED} files")
        paths = [self.path.parent / f"{name}.tex", self.path.parent / name]
        try:
            if not self._is_inside(paths[1]) or not self._is_inside(paths[0]):
                self._note(command, f"{name} is outside the document's folder, and was not read")
            elif not (path := next(filter(Path.is_file, paths), None)):
                self.absent += paths
                self._note(command, f"{name} was not found")
            elif any(map(path.samefile, self._open_at(command))):
                self._note(command, f"{name} includes itself, and was not read again")
            else:
                self.files.append(path)
                self._open.append(str(path))
                return self._add(read_text(path, LARGEST_TEXT) + "\n", path)
        except (OSError, ValueError):
            self._note(command, "this is no file's name")
        return None

    def _open_at(self, command: Text) -> list[str]:
        """The file that holds the command, and those that include it. Any other has been read to its end."""
        file = self.sources.place(command.starts[0]).file
        while len(self._open) > 1 and self._open[-1] != file:
            self._open.pop()
        return self._open

    def _is_inside(self, path: Path) -> bool:
        try:
            return path.resolve().is_relative_to(self.path.parent.resolve())
        except RuntimeError:  # a loop of symbolic links
            return False

    def _note(self, text: Text, message: str) -> None:
        place = self.sources.place(text.starts[0])
        self.notes.append(f"{place.file}, {place}: {message}")


def _markdown_cells(content: str, path: Path) -> list[tuple[int, str]]:
    try:
        cells = json.loads(content)["cells"]
        return [
            (number, re.sub("[\ud800-\udfff]", "\ufffd", re.sub(r"\r\n?", "\n", "".join(cell["source"]))))
            for number, cell in enumerate(cells, 1)
            if cell["cell_type"] == "markdown"
        ]
    except json.JSONDecodeError as error:
        raise DeriveError(f"{path} is no notebook: {error}") from None
    except (KeyError, TypeError, ValueError, RecursionError):
        raise DeriveError(f"{path} is no notebook of format 4: it lacks cells with a type and a source") from None


def _islands(string: str) -> dict[int, Island]:
    from markdown_it import MarkdownIt

    lines = [0, *(match.end() for match in re.finditer("\n", string)), len(string), len(string)]
    islands = {}
    if front := _FRONT_MATTER.match(string):
        islands[0] = Island(front.end())
    for token in MarkdownIt("commonmark").disable(["inline", "text_join", "html_block", "reference"]).parse(string):
        first, last = token.map or (0, 0)
        start, end, info = lines[first], lines[last], token.info.strip()
        if start == end or (front and start < front.end()):
            continue
        if token.type == "fence" and _PROSE_FENCE.match(info):
            islands[start] = Island(lines[first + 1])
            islands[lines[last - 1]] = Island(end)
        elif token.type == "fence" and _MATHS_FENCE.match(info):
            options = _FENCE_OPTIONS.match(string, lines[first + 1])
            islands[start] = Island(end, "display", slice(options.end() if options else end, lines[last - 1]))
        elif token.type == "fence" or (token.type == "code_block" and not token.content.startswith(("$$", r"\begin"))):
            islands[start] = Island(end)
        elif (
            token.type == "heading_open"
            and token.markup in "=-"
            and last - first == 2
            and "$$" not in string[start:end]
        ):
            islands[start] = Island(end, "heading", slice(start, lines[first + 1]), int(token.tag[1]))
    return islands
