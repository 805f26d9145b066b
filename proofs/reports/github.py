"""Annotations for GitHub Actions."""

from proofs.reports.findings import Checked
from proofs.reports.text import details, printable

_LEVELS = {"wrong": "error", "unknown": "warning"}


def annotation(checked: Checked, hints: bool = False) -> str | None:
    result, address = checked.result, checked.address
    if result.verdict not in _LEVELS:
        return None
    properties = {"title": f"{result.verdict}: {checked.title}"} | (
        {"file": address["file"]} if checked.is_step else {}
    )
    if checked.is_step and "cell" not in address:  # a cell's lines are not the file's
        properties |= {"line": address["line"], "col": address["column"]}
    listed = ",".join(f"{name}={_escaped(str(value), '%:,')}" for name, value in properties.items())
    message = "%0A".join(_escaped(f"{label}: {text}", "%") for label, text in details(result, hints))
    return f"::{_LEVELS[result.verdict]} {listed}::{message}"


def _escaped(text: str, special: str) -> str:
    return "".join(f"%{ord(each):02X}" if each in special else each for each in printable(text))
