"""Wording that every report shares."""

import re
import unicodedata
from collections import Counter
from typing import Any

from proofs.result import Result

_ACCENTS = {"bar": "\u0304", "hat": "\u0302", "tilde": "\u0303"}
_SIGNS = {"ell": "ℓ", "star": "*", "times": "×", "le": "≤", "ge": "≥", "ne": "≠", "succ": "≻", "succeq": "⪰", "in": "∈"}
_SIGNS |= {"top": "T", "sim": "~", "dots": "…", "quad": "", "left": "", "right": "", "mid": "|", "infty": "∞"}
_SIGNS |= {"sum": "Σ", "prod": "Π", "cdot": "·"}


def printable(text: str) -> str:
    """Control characters from the input must not reach a terminal."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else " " if each.isspace() else "\ufffd" for each in text)


def plain(latex: str) -> str:
    r"""Names and conditions for reading, not for copying: σ for \sigma."""
    text = re.sub(r"\\(?:mathbf|boldsymbol|mathrm|mathcal|operatorname|text)\{((?:[^{}]|\{[^{}]*\})*)\}", r"\1", latex)
    text = re.sub(r"\\mathbb\{([RNZ])\}", lambda match: {"R": "ℝ", "N": "ℕ", "Z": "ℤ"}[match[1]], text)
    text = re.sub(r"\\([A-Za-z]+)", lambda match: _SIGNS.get(match[1], _greek(match[1]) or match[0]), text)
    text = re.sub(r"\\(bar|hat|tilde)\{(.)\}", lambda match: match[2] + _ACCENTS[match[1]], text)
    return re.sub(r"(?<=[_^])\{(.)\}", r"\1", text).replace("  ", " ")


def show_value(value: Any) -> str:
    if isinstance(value, list | tuple):
        shown = [show_value(each) for each in value[:12]]
        return f"[{', '.join(shown + ['…'] * (len(value) > 12))}]"
    return f"{value:.15g}" if isinstance(value, float) else str(value)


def details(result: Result, hints: bool = False) -> list[tuple[str, str]]:
    """Labelled lines. With `hints`, nothing that gives the answer away."""
    lines = [("because", result.reason)]
    if example := result.counterexample:
        lines.append(
            ("at", ", ".join(f"{plain(name)} = {show_value(value)}" for name, value in example["values"].items()))
        )
        lines += [(side, show_value(example[side])) for side in ("left", "right") if example[side] is not None]
        lines.append(("", example.get("note") or ""))
    if result.answer:
        lines.append(("answer", result.answer.latex))
    lines += [("hint", result.hint)] if hints else [("advice", result.advice), ("fix", result.fix)]
    lines += [("assuming", plain(each)) for each in result.assuming]
    if result.accepted and result.evidence:
        lines.append(("confirmed" if result.verdict == "proved" else "checked", _evidence(result.evidence)))
        if sampled := result.evidence.get("monte_carlo"):
            lines.append(("sampled", _monte_carlo(sampled)))
    return [(label, text) for label, text in lines if text]


def tally(verdicts: Counter[str]) -> str:
    """How much was checked, and how much was not."""
    claims = {name: verdicts[name] for name in ("proved", "holds", "wrong", "unknown") if verdicts[name]}
    others = {
        name + "s" * (count > 1 and name != "skipped"): count
        for name, count in verdicts.items()
        if name not in claims and count
    }
    total = sum(claims.values())
    text = f"{total - verdicts['unknown']} of {total} claim{'s' * (total != 1)} decided"
    text += ": " + ", ".join(f"{count} {name}" for name, count in claims.items()) if claims else ""
    return text + ("; not claims: " + ", ".join(f"{count} {name}" for name, count in others.items()) if others else "")


def exit_status(verdicts: Counter[str]) -> int:
    return 1 if verdicts["wrong"] else 3 if verdicts["unknown"] or not verdicts["proved"] + verdicts["holds"] else 0


def _evidence(evidence: dict[str, Any]) -> str:
    text = f"by {', '.join(evidence['methods'])}, in {evidence['trials']} trial{'s' * (evidence['trials'] != 1)}"
    text += f", to {evidence['digits']} digits" if evidence.get("digits") else ""
    sizes = [f"{plain(name)} = {', '.join(map(str, tried))}" for name, tried in evidence["sizes"].items()]
    return f"{text}, with {'; '.join(sizes)}" if sizes else text


def _monte_carlo(sampled: dict[str, Any]) -> str:
    point = ", ".join(f"{plain(name)} = {show_value(value)}" for name, value in sampled["at"].items())
    figures = "the answer is {value:.6g} and Monte Carlo gives {estimate:.6g} ± {standard_error:.2g}".format(**sampled)
    return f"at {point}, {figures}" if point else figures


def _greek(name: str) -> str | None:
    letter = name.removeprefix("var").replace("ambda", "amda")
    try:
        return unicodedata.lookup(f"GREEK {'CAPITAL' if letter[:1].isupper() else 'SMALL'} LETTER {letter.upper()}")
    except KeyError:
        return None
