"""The worked derivations that ship with the package are right, step by step."""

from pathlib import Path

import pytest

import proofs
from proofs.documents import check_document, read_document
from proofs.running.batch import Checker

PAGES = sorted((Path(proofs.__file__).parent / "library").glob("*.md"))


@pytest.mark.parametrize("path", PAGES, ids=[path.stem for path in PAGES])
def test_each_display_is_a_definition_or_is_confirmed(path):
    document = read_document(path)
    with Checker() as checker:
        results = [
            each
            for each in check_document(document, checker.judge_all)
            if document.blocks[each.step.block].kind == "display"
        ]
    assert [
        (each.step.place.line, each.result.verdict)
        for each in results
        if not each.result.accepted and each.result.verdict != "definition"
    ] == []
    assert sum(each.result.accepted for each in results) >= 7
