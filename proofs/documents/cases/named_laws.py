"""Spelling out what a bare p or q stands for, in E_q[…] and in KL(q ‖ p)."""

import re

from proofs.documents import wording
from proofs.documents.context.draws import is_distribution, law_of_density
from proofs.documents.context.view import View

_UNDER_LAW = re.compile(
    r"(?P<sign>E\}?)\s*_\s*(?:(?P<bare>[pq])|\{\s*(?:(?P<variable>[^~_]{1,20}?)\s*\\sim\s*)?(?P<law>[pq])\s*\})"
)
_BARE_DIVERGENCE = re.compile(
    r"(?<=[(\[])\s*([pq])((?:\s|\\[,;!]|\\middle)*(?:\\\||\|\||\\Vert|\\parallel)(?:\s|\\[,;!])*)"
    r"([pq])(?=\s*(?:\\right)?[)\]])"
)


def with_named_laws(side: str, view: View) -> str:
    """Where q = N(m, S), E_q[…] is over the one variable that nothing else accounts for."""

    def spell(match: re.Match[str]) -> str:
        facts = view.about(view.lexicon.names(match["law"] or match["bare"])[0])
        fact = next((each for each in facts if each.kind == "definition" and is_distribution(each.body)), None)
        if fact is None:
            return match[0]
        law = law_of_density("".join(fact.parameters), fact.body) if fact.parameters else fact.body
        known = view.depends(fact.body)
        free = fact.parameters or [
            each.latex
            for each in view.lexicon.names(side)
            if each.stem in ("z", "x", "w", r"\theta") and each.base not in known and not view.scope.definition(each)
        ]
        variable = match["variable"] or (free[0] if len(free) == 1 else "")
        return rf"{match['sign']}_{{{variable} \sim {law}}}" if variable and law else match[0]

    return _UNDER_LAW.sub(spell, side)


def with_points(side: str, view: View, words: str) -> str:
    """KL(q ‖ p) is KL(q(z) ‖ p(z)), if those are the problem's only densities and its words speak of no posterior."""
    if not _BARE_DIVERGENCE.search(side) or wording.JOINT_MODEL.search(words):
        return side
    stated = {fact.latex for letter in "pq" for fact in view.densities(letter) if fact.problem == view.problem}
    points = {each[1:] for each in stated}
    if len(stated) != 2 or len(points) != 1:
        return side
    point = points.pop()
    return _BARE_DIVERGENCE.sub(lambda match: f"{match[1]}{point}{match[2]} {match[3]}{point}", side)
