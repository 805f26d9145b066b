"""Another thing that the author may mean by a step that fails as first read."""

from dataclasses import replace
from typing import NamedTuple

from proofs.documents.argument.drafts import Doubt, Draft
from proofs.documents.cases.attempts import Attempt, attempt
from proofs.documents.context.scope import Fact


class Alternative(NamedTuple):
    attempt: Attempt | Doubt
    excuse: Doubt | None = None
    """If set, the document does not say enough for this reading to pass the step: it only makes it `unknown`."""
    is_needed: bool = False
    """The step is wrong only if this is wrong too."""
    chain: int | None = None
    """The earlier chain whose result it uses."""


def varied(
    draft: Draft, failed: Attempt, more: list[Fact], *assuming: str, without: tuple[Fact, ...] = ()
) -> Attempt | Doubt:
    facts = [fact for fact in failed.facts if fact not in without] + more
    found = attempt(draft, *failed.sides, facts, relation=failed.relation, varying=failed.case.varying)
    return (
        replace(found, assuming=(*failed.assuming, *assuming), is_exact=failed.is_exact)
        if isinstance(found, Attempt)
        else found
    )
