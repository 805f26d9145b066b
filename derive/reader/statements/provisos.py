"""The conditions that are written beside a claim, which are hypotheses."""

from derive.reader.formulas.commas import statements
from derive.reader.formulas.parser import Parser
from derive.reader.formulas.ranges import ranges_in
from derive.reader.statements.constraints import constrain
from derive.reader.statements.splitting import Statement, trimmed, with_bracket_as_range
from derive.reader.tokens import (
    RELATIONS,
    Tokens,
    cut,
    error,
    has,
    span_of,
    unwrapped,
)


def without_provisos(parser: Parser, tokens: Tokens) -> Tokens:
    """`…, i = 1, …, n` and `… for x > 0` after a claim are hypotheses."""
    tokens = trimmed(tuple(token for token in unwrapped(tokens) if token.sign not in ("&", "row")))
    if not tokens:
        raise error("the claim is empty")
    tokens = _with_conditions_last(_without_remark(tokens))
    claim, *later = statements(tokens)
    is_quantified = has(tokens[len(claim) : len(claim) + 2], ["forall"])
    for statement in later:
        is_bound = has(claim, ["=", "~"]) and not has(statement, ["=", "~", "approx", "propto", ":="])
        if not (is_quantified or (has(statement, RELATIONS) and (is_bound or ranges_in(statement)))):
            raise error("give one claim at a time, and its conditions as hypotheses", *statement)
        if has(statement, RELATIONS) or not ranges_in(statement):
            constrain(parser, Statement(statement, ()))
            if not is_quantified and not ranges_in(statement):
                parser.context.assuming.append(statement[0].source[slice(*span_of(statement))])
    return claim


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
