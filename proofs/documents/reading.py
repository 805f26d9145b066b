"""From a file to its blocks and steps."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from derive.errors import DeriveError
from derive.reader import read_model
from proofs.documents.argument.drafts import Draft, Role
from proofs.documents.argument.outline import Outline
from proofs.documents.cases.attempts import Plan
from proofs.documents.cases.planning import plan
from proofs.documents.model import Answer, Block, Document, Step
from proofs.documents.source.chains import boxes_in
from proofs.documents.source.formats import Loader
from proofs.documents.source.pieces import Piece
from proofs.documents.source.sentences import plain_text, units_of
from proofs.documents.source.text import Sources, Text

_UNSHOWN = ("note", "given")
MOST_STEPS = 5_000
MOST_FORMULAS = 20_000


def read_document(path: Path | str, given: Sequence[str] = ()) -> Document:
    """Raises `DeriveError` if the file cannot be read or is past a limit. Nothing is judged yet.

    The hypotheses `given` hold throughout.
    """
    if given:
        read_model(given)  # so that one that cannot be read is refused with its place
    loader = Loader(Path(path), given)
    pieces, sources = loader.pieces(), loader.sources
    _refuse_too_much(loader.path, pieces)
    units = units_of(pieces)
    if sum(len(chain.signs) for unit in units for formula in unit.formulas for chain in formula.chains) > MOST_STEPS:
        raise DeriveError(f"{path} has more than the limit of {MOST_STEPS:,} steps")
    outline = Outline(units)
    shown = {
        at: number for number, at in enumerate(at for at, piece in enumerate(pieces) if piece.kind not in _UNSHOWN)
    }
    boxes = {at: list(boxes_in(pieces[at].text)) for at in shown if pieces[at].kind in ("inline", "display")}
    drafts = outline.drafts
    plans = sorted(
        zip(map(plan, drafts), _offsets(drafts), strict=True), key=lambda each: (each[0].draft.formula.block, each[1])
    )
    steps = tuple(_step(number, each, offset, shown, sources) for number, (each, offset) in enumerate(plans))
    answers = tuple(_answers(boxes, steps, outline, sources))
    blocks = tuple(_block(pieces[at], sources) for at in shown)
    return Document(
        loader.path,
        tuple(loader.files),
        tuple(loader.absent),
        blocks,
        steps,
        answers,
        tuple(loader.notes),
        loader.settings,
        sources,
        outline.endings,
    )


def _refuse_too_much(path: Path, pieces: Sequence[Piece]) -> None:
    formulas = [piece.text for piece in pieces if piece.kind in ("inline", "display", "note")]
    if len(formulas) > MOST_FORMULAS:
        raise DeriveError(f"{path} has more than the limit of {MOST_FORMULAS:,} formulas")


def _block(piece: Piece, sources: Sources) -> Block:
    text = piece.text.string if piece.kind in ("inline", "display") else plain_text(piece.text.string)
    assert piece.kind != "note" and piece.kind != "given"
    return Block(piece.kind, "" if piece.kind == "break" else text, sources.place(piece.text.starts[0]), piece.level)


def _offsets(drafts: Sequence[Draft]) -> Iterator[int]:
    """Where the sign of each stands in its formula."""
    firsts: dict[int, dict[int, int]] = {}
    for draft in drafts:
        if draft.formula.block not in firsts:
            starts = list(enumerate(draft.formula.text.starts))
            firsts[draft.formula.block] = {start: at for at, start in reversed(starts)}
        yield firsts[draft.formula.block].get(draft.sign.text.starts[0], 0)


def _step(number: int, planned: Plan, offset: int, shown: dict[int, int], sources: Sources) -> Step:
    draft = planned.draft
    sign, first = draft.sign.text, planned.first
    traced = Text.join(
        [draft.left, Text.standing_for(f" {draft.sign.spelling} ", sign.starts[0], sign.ends[-1]), draft.right]
    )
    role: Role = "unreadable" if draft.role == "claim" and first is None else draft.role
    is_own = first is not None and first.case.claim == traced.string
    return Step(
        number=number,
        place=sources.place(sign.starts[0]),
        block=shown[draft.formula.block],
        offset=offset,
        role=role,
        left=draft.left.string,
        relation=draft.sign.spelling,
        right=draft.right.string,
        head=draft.head,
        given=first.case.given if first and is_own else draft.view.hypotheses(draft.left.string, draft.right.string),
        varying=first.case.varying if first and is_own else (),
        problem=draft.titles,
        plan=planned,
        traced=traced,
        sources=sources,
    )


def _overlap(box: Text, side: Text) -> bool:
    return bool(box and side) and min(box.starts) < max(side.ends) and min(side.starts) < max(box.ends)


def _answers(
    boxes: dict[int, list[Text]], steps: Sequence[Step], outline: Outline, sources: Sources
) -> Iterator[Answer]:
    by_block: dict[int, list[Step]] = {}
    for step in steps:
        by_block.setdefault(step.plan.draft.formula.block, []).append(step)
    for at, found in boxes.items():
        for box in filter(None, found):
            titles, view = outline.views[at]
            inside = [step.number for step in by_block.get(at, []) if _overlap(box, step.plan.draft.right)]
            yield Answer(
                box.string, titles, sources.place(box.starts[0]), view.hypotheses(box.string), max(inside, default=None)
            )
