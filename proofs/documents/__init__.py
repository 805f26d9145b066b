"""Homework as it was written: LaTeX, Markdown and notebooks, read into steps and checked one by one."""

from proofs.documents.checking import check_document
from proofs.documents.model import Answer, Block, Document, Step, StepResult
from proofs.documents.reading import read_document
from proofs.documents.source.formats import SUFFIXES
from proofs.documents.source.text import Place, Region

__all__ = [
    "SUFFIXES",
    "Answer",
    "Block",
    "Document",
    "Place",
    "Region",
    "Step",
    "StepResult",
    "check_document",
    "read_document",
]
