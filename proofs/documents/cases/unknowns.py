"""Each density, and each expectation, as a number of its own: enough for a step that is plain algebra."""

from derive.reader.survey import survey
from derive.reader.tokens import Tokens, has, runs_in
from proofs.documents.cases.information import NotAbstract
from proofs.documents.cases.tables import Tabled, table_entry, table_fact, unused_tables
from proofs.documents.context.densities import densities_in, density_at
from proofs.documents.context.scope import Fact
from proofs.documents.context.terms import rewritten, tokens_of
from proofs.documents.context.view import View


def as_unknowns(sides: tuple[str, ...], view: View) -> Tabled | None:
    lexicon, tables = view.lexicon, dict[str, Fact]()
    whole = tokens_of(" = ".join(sides))
    bound = survey([whole]).indices
    items = [item for each in densities_in(whole, lexicon) for item in each.items]
    if any(item.name.stem in bound for item in items) or any(has(run, ["int"]) for run in runs_in(whole)):
        return None
    letters = unused_tables(whole)

    def replace(run: Tokens, at: int) -> tuple[str, int] | None:
        density = density_at(run, at, lexicon)
        if (end := density.end if density else _end_of_unknown(run, at, view)) is None:
            return None
        indices: list[str] = []

        def blank(inner: Tokens, place: int) -> tuple[str, int] | None:
            if inner[place].kind == "letter" and inner[place].text in lexicon.indices and not inner[place].bold:
                indices.append(inner[place].text)
                return "?", place + 1
            return None

        key = rewritten(run[at:end], blank)
        if key not in tables:
            tables[key] = table_fact(next(letters), "abcdefgh"[: len(indices)], "> 0" if density else r"\in \mathbb{R}")
        return table_entry(tables[key].subject.stem, indices), end

    try:
        rewritten_sides = tuple(rewritten(tokens_of(side), replace) for side in sides)
    except NotAbstract:
        return None
    return Tabled(rewritten_sides, tuple(tables.values()), frozenset(lexicon.bases(*sides))) if tables else None


def _end_of_unknown(run: Tokens, at: int, view: View) -> int | None:
    """Of an expectation, or of an undefined function of several things."""
    taken = view.lexicon.take(run, at)
    if taken and taken[0].called and not view.about(taken[0]) and not taken[0].bold:
        name, _, end = taken
        if name.stem in (r"\mathbb{E}", "E") or (
            name.stem[0] != "\\" and name.stem != "N" and has(run[end].inside, [";", ","])
        ):
            return end + 1
    return None
