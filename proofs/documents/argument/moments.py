"""A variable of which only the mean and the variance are stated is taken to be normal, and the report says so."""

from derive.reader.tokens import BRACKETS, Tokens, has, is_just, split
from proofs.documents import wording
from proofs.documents.argument.drafts import Draft
from proofs.documents.argument.thread import Thread
from proofs.documents.context.draws import draw
from proofs.documents.context.scope import Fact
from proofs.documents.context.terms import Name, has_operator, is_number, tokens_of


def states_moment(draft: Draft, thread: Thread) -> bool:
    """Whether the equation is a hypothesis such as E[ε] = 0. If so, it is added to the scope."""
    (left, right), lexicon = map(tokens_of, draft.sides), draft.lexicon
    if not (moment := _moment(left)) or has_operator(right) or has(right, ["sum"]):
        return False
    inside, *given = split(left[1].inside, "given")
    names = [name for name in lexicon.names_in(inside) if name.base not in lexicon.indices]
    if len({name.base for name in names}) != 1 or not _is_open(draft, names[0], bool(given), thread):
        return False
    call = lexicon.plain(inside)
    name = call.name if call else names[0]
    stated = thread.moments.setdefault(name.base, {})
    if call is None or call.squared:
        is_square = not has(inside, [","]) and len({each.indices for each in names}) == 1
        if not is_square or stated.get("mean") not in ("0", r"\mathbf{0}"):
            if not is_number(right, "0"):
                thread.scope.add(Fact("doubt", (name,), f"has {draft.claim}"), introduces=False)
            return True
        moment = "variance"
    if moment in stated:
        return False
    stated[moment] = draft.right.string
    mean, variance = stated.get("mean", r"\check{m}"), stated.get("variance", r"\check{s}^2")
    assumed = f"{name.latex} is normal (only its moments are given)"
    thread.scope.add(draw(name, rf"\mathcal{{N}}({mean}, {variance})", draft.ranges, assumed=assumed))
    return True


def _moment(tokens: Tokens) -> str:
    if not is_just(tokens[1:], *BRACKETS):
        return ""
    return "mean" if tokens[0].is_letter("E", r"\mathbb{E}") else "variance" if tokens[0].word in ("var", "cov") else ""


def _is_open(draft: Draft, name: Name, is_conditional: bool, thread: Thread) -> bool:
    """Whether the variable's moments are still being stated, and do not follow from what is known."""
    is_new = bool(wording.INTRODUCES.search(draft.words) or wording.CONSTRAINS.search(draft.words))
    has_begun = name.base in thread.moments
    if is_conditional and not (is_new or draft.inline or has_begun):
        return False  # a posterior mean is a result
    facts = [fact for fact in draft.view.about(name) if fact.kind in ("draw", "definition")]
    if not facts or (is_new and facts[-1].problem != draft.view.problem):
        return True
    return has_begun and (is_new or draft.inline or thread.scope.time - facts[-1].time < 3)
