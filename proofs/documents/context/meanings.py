"""What kind of thing a definition is, by its form."""

from derive.reader.tokens import has, split
from proofs.documents.context.scope import Fact
from proofs.documents.context.terms import tokens_of
from proofs.documents.context.view import View

NOISE = (r"\epsilon", r"\varepsilon")


def is_normalised(definition: Fact) -> bool:
    """Whether it is a share of a sum or a posterior probability, as a responsibility is."""
    tokens = tokens_of(definition.body)
    is_share = (
        has(tokens[:1], ["frac"])
        and len(tokens) == 3
        and has(tokens[2].inside[:1], ["sum"])
        and not has(tokens[1].inside[:1], ["sum"])
    )
    is_posterior = (
        len(tokens) == 2 and tokens[0].text in ("p", "P", "Pr", r"\mathbb{P}") and has(tokens[1].inside, ["given"])
    )
    return bool(definition.subject.indices) and (is_share or is_posterior)


def is_observation(definition: Fact, view: View) -> bool:
    """Whether it is a model of data, such as y = Xβ + ε. To a derivative in β, that y is given."""
    if definition.kind != "definition" or definition.subject.stem not in "yYtxXzd" or definition.parameters is not None:
        return False
    names = view.mentioned(definition)
    has_noise = any(name.stem in NOISE or any(fact.kind == "draw" for fact in view.about(name)) for name in names)
    terms = split(tokens_of(definition.body), "+")
    last = view.lexicon.plain(terms[-1]) if terms[1:] else None
    has_noise = has_noise or bool(last and last.name.stem in ("e", "u", "r", r"\eta", r"\xi", r"\nu"))
    return has_noise and (definition.subject.stem in "yYt" or not any(name.stem == r"\mu" for name in names))
