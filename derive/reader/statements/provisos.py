"""The conditions that are written beside a claim, which are hypotheses."""

from derive.reader.formulas.commas import statements
from derive.reader.formulas.names import look_up, whole_name
from derive.reader.formulas.parser import Parser
from derive.reader.formulas.ranges import ranges_in
from derive.reader.spelling import spell
from derive.reader.statements.constraints import constrain
from derive.reader.statements.declarations import define
from derive.reader.statements.splitting import Statement, trimmed, with_bracket_as_range
from derive.reader.tokens import (
    RELATIONS,
    Tokens,
    cut,
    error,
    has,
    is_just,
    letters_in,
    span_of,
    split,
    unwrapped,
)


def without_provisos(parser: Parser, tokens: Tokens) -> Tokens:
    """`…, i = 1, …, n` and `… for x > 0` after a claim are hypotheses."""
    if is_just(tokens[-1:], "remark"):
        tokens, remark = tokens[:-1], tokens[-1].source[tokens[-1].start : tokens[-1].end]
        parser.context.assuming.append(f"the remark {remark} adds no condition")
        parser.context.doubts.append(f"the remark {remark} is not read: leave it out, or make it a hypothesis")
    tokens = trimmed(tuple(token for token in unwrapped(tokens) if token.sign not in ("&", "row")))
    if not tokens:
        raise error("the claim is empty")
    tokens = _with_conditions_last(_with_limit_first(_without_remark(tokens)))
    claim, *later = statements(tokens)
    is_quantified = has(tokens[len(claim) : len(claim) + 2], ["forall"])
    for statement in later:
        if _is_abbreviation(parser, claim, statement) and define(parser, Statement(statement, ()), set()):
            continue
        is_apart = has(claim, ["=", "~"]) or _bounds_a_letter_of(claim, statement)
        is_bound = is_apart and not has(statement, ["=", "~", "approx", "propto", ":="])
        if not (is_quantified or (has(statement, RELATIONS) and (is_bound or ranges_in(statement)))):
            raise error("give one claim at a time, and its conditions as hypotheses", *statement)
        if has(statement, RELATIONS) or not ranges_in(statement):
            constrain(parser, Statement(statement, ()))
            if not is_quantified and not ranges_in(statement):
                parser.context.assuming.append(statement[0].source[slice(*span_of(statement))])
    return claim


def _is_abbreviation(parser: Parser, claim: Tokens, statement: Tokens) -> bool:
    """As `where k = Σ x_i` is, for a k that the claim uses and nothing declares."""
    name, *body = split(statement, "=", ":=")
    if len(body) != 1 or not (named := whole_name(name)) or look_up(parser, named[0]):
        return False
    return name[0].text in letters_in(claim) and spell(name) != spell(split(claim, *RELATIONS)[0])


def _bounds_a_letter_of(claim: Tokens, statement: Tokens) -> bool:
    """As the k > 0 after an inequality in k does, which is then no second claim."""
    are_plain = all(whole_name(side) or not letters_in(side) for side in split(statement, ",", *RELATIONS))
    is_plain_claim = all(len(side) == 1 for side in split(claim, *RELATIONS))
    return are_plain and not is_plain_claim and letters_in(statement) <= letters_in(claim) | {r"\mathbb{R}"}


def _with_limit_first(tokens: Tokens) -> Tokens:
    """`a → b as n → ∞` as `lim a = b`."""
    place = next((at for at, token in enumerate(tokens) if token.word == "as"), 0)
    sides, arrows = cut(trimmed(tokens[:place]), ["to"])
    if len(arrows) != 1 or not all(sides) or has(tokens, RELATIONS):
        return tokens
    new = arrows[0].standing_for
    limit = new("word", "lim"), new("sign", "_"), new("group", "{}", tokens[place + 1 :])
    return *limit, new("group", "()", sides[0]), new("sign", "="), *sides[1]


def _with_conditions_last(tokens: Tokens) -> Tokens:
    """`B if A`, `A ⟹ B` and `∀ A: B` as `B for A`."""
    parts, signs = cut(tokens, ["implies"] if has(tokens, ["implies"]) or tokens[0].sign != "forall" else [":"])
    if len(parts) == 2 and all(parts):
        tokens = (*parts[1], signs[0].standing_for("sign", "forall"), *parts[0])
    return tuple(token._replace(text="forall") if token.sign == "if" else token for token in tokens)


def _without_remark(tokens: Tokens) -> Tokens:
    r"""A bracket set off by \quad at the end is no factor, but a side condition or an equation's number."""
    last = tokens[-1]
    if len(tokens) < 2 or last.sign != "()" or "quad" not in last.source[tokens[-2].end : last.start]:
        return tokens
    if has(last.inside, RELATIONS):
        return with_bracket_as_range(tokens)
    is_number = all(token.kind == "number" or token.sign in ("*", "star", "dagger") for token in last.inside)
    return trimmed(tokens[:-1]) if is_number else tokens
