"""Hypotheses: declarations, definitions, draws and constraints, in whatever order they are given."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from derive.reader.conditions import read_collection, read_conditions
from derive.reader.context import Definition, Key, Range
from derive.reader.fitting import demand_array, fit
from derive.reader.names import Written, family_symbol, look_up, subscript_items, undeclared_symbol, whole_name
from derive.reader.parser import Parser
from derive.reader.probability import read_distribution
from derive.reader.ranges import bind_ranges, index_name, ranges_in, statements
from derive.reader.references import shifted
from derive.reader.spelling import spell
from derive.reader.tokens import RELATIONS, Token, Tokens, cut, error, has, is_just, letters_in, runs_in, split
from derive.tree import nodes as t
from derive.tree.build import entry, for_all, like, rational_value, transpose
from derive.tree.distributions import validity
from derive.tree.nodes import INFINITY, ONE, ZERO, Expr, Symbol
from derive.tree.traversal import substitute

_PROPERTIES = {
    "symmetric": "=", "positivedefinite": "succ", "symmetricpositivedefinite": "succ", "spd": "succ",
    "positivesemidefinite": "succeq", "psd": "succeq", "invertible": "!=", "nonsingular": "!=",
}  # fmt: skip


@dataclass(frozen=True)
class Statement:
    tokens: Tokens
    ranges: tuple[Range, ...]

    @property
    def relation(self) -> str:
        signs = [token.text for token in self.tokens if token.sign in RELATIONS or token.sign == "to"]
        return next((sign for sign in ("~", ":=", "to") if sign in signs), signs[0] if len(signs) == 1 else "")


@dataclass(frozen=True)
class Target:
    """A name that a hypothesis introduces, with the ranges of its indices."""

    written: Written
    name: str
    ranges: tuple[Range, ...]

    @property
    def key(self) -> Key:
        return self.name, len(self.ranges)


def read_hypotheses(parser: Parser, given: Sequence[Tokens]) -> None:
    """Names first, then what refers to them."""
    listed = [statement for tokens in given for statement in split_statements(parser, tokens)]
    drawn = [each for each in listed if each.relation == "~"]
    introduced = {
        target.key
        for each in listed
        if each.relation in ("in", "~") and not _is_count(each)
        for target in _subjects(parser, each)
    }
    rest = [each for each in listed if each.relation != "~" and not _define(parser, each, introduced)]
    for statement in rest:
        if statement.relation in ("in", "to"):
            (_declare if statement.relation == "in" else _declare_function)(parser, statement)
    rest = [each for each in rest if each.relation != "to"]
    random = {target.key for each in drawn for target in _subjects(parser, each)}
    for statement in rest:
        _declare_subjects(parser, statement, random)
    for statement in _parents_first(drawn):
        _draw(parser, statement)
    for statement in rest:
        constrain(parser, statement)
    parser.context.hypothesised = frozenset(parser.context.declared)
    parser.context.bodies.clear()  # an optimum in a definition now sees every bound on its variable


def split_statements(parser: Parser, tokens: Tokens) -> Iterator[Statement]:
    """A range applies to each statement of the hypothesis that uses its index."""
    tokens = tuple(token for token in tokens if token.word not in ("iid", "independent", "independently", "indep"))
    while tokens and tokens[-1].sign in (".", ",", ";"):
        tokens = tokens[:-1]
    if (
        len(tokens) > 1
        and is_just(tokens[-1:], "()")
        and has(tokens[-1].inside, RELATIONS)
        and ranges_in(tokens[-1].inside)
    ):
        tokens = (*tokens[:-1], tokens[-1]._replace(kind="sign", text=",", inside=()), *tokens[-1].inside)
    parts = statements(tokens)
    scripted = {
        letter
        for run in runs_in(tokens)
        for at, token in enumerate(run)
        if token.sign in ("_", "^")
        for letter in letters_in(run[at + 1 : at + 2])
    }
    clauses = [
        ranges if len(parts) > 1 and (ranges := ranges_in(part)) and ranges[0].name.rstrip("'") in scripted else None
        for part in parts
    ]
    ranges = [each for clause in clauses for each in clause or ()]
    for part in (part for part, clause in zip(parts, clauses, strict=True) if not clause):
        part, dotted = _undot(parser, part)
        used = [each for each in [*ranges, *dotted] if each.name.rstrip("'") in letters_in(part)]
        yield Statement(part, (*used, *_unstated_ranges(parser, part, used)))


def constrain(parser: Parser, statement: Statement) -> None:
    inner, indices, lowers, uppers = bind_ranges(parser, statement.ranges)
    tokens = statement.tokens
    if (word := tokens[-1].word.removeprefix("is")) in _PROPERTIES and len(tokens) > 1:
        conditions = [_has_property(inner, inner.expression(item), word, tokens) for item in split(tokens[:-1], ",")]
    else:
        conditions = read_conditions(inner, tokens)
    for condition in conditions:
        parser.context.facts.append(_quantified(parser, indices, lowers, uppers, condition))


def _quantified(
    parser: Parser, indices: Sequence[Symbol], lowers: Sequence[Expr], uppers: Sequence[Expr], condition: Expr
) -> Expr:
    for index, lower, upper in reversed(list(zip(indices, lowers, uppers, strict=True))):
        if index in condition.free:
            condition = t.ForAll(index, parser.context.sizes.resolve(lower), upper, condition)
    return condition


def _has_property(parser: Parser, matrix: Expr, word: str, place: Tokens) -> Expr:
    demand_array(parser.context, matrix, 2)
    operator = _PROPERTIES[word]
    left = fit(parser.context, t.Det(matrix), place) if operator == "!=" else matrix
    return fit(parser.context, t.Relation(operator, left, transpose(matrix) if operator == "=" else ZERO), place)  # type: ignore[arg-type]


def _undot(parser: Parser, tokens: Tokens) -> tuple[Tokens, list[Range]]:
    """`x_1, …, x_n > 0` as `x_i > 0` with a range."""
    end = next((at for at, token in enumerate(tokens) if token.sign in RELATIONS or token.sign == "given"), 0)
    items = split(tokens[:end], ",")
    if len(items) < 3 or not is_just(items[-2], "...") or not all(len(item) == 3 for item in (items[0], items[-1])):
        return tokens, []
    (letter, sign, first), last = items[0], items[-1][2]
    name = next(each for each in "ijklmrsuv" if each not in letters_in(tokens))
    index = first._replace(kind="letter", text=name, inside=())
    lower, upper = (script.contents[0].inside if sign.text == "^" else script.contents for script in (first, last))
    if sign.text == "^":
        index = first._replace(inside=(first.contents[0]._replace(inside=(index,)),))
    return (letter, sign, index, *tokens[end:]), [Range(name, lower, upper)]


def _unstated_ranges(parser: Parser, tokens: Tokens, stated: list[Range]) -> list[Range]:
    """`x_i > 0` without a range is about every i."""
    if has(tokens, ["sum", "prod"]) and not has(tokens, [":=", "="]):
        return []
    found = []
    for side in split(tokens, *RELATIONS, "given", ",")[: 1 if has(tokens, [":=", "=", "~"]) else 2]:
        named = whole_name(side)
        for item in (
            subscript_items(named[0].below) + ([named[0].bracketed[0].inside] if named[0].bracketed else [])
            if named
            else []
        ):
            name = index_name(item)
            is_index = name in ("i", "j") or name in parser.context.survey.indices
            if (
                name
                and is_index
                and name not in parser.context.survey.fixed
                and name not in [each.name for each in [*stated, *found]]
            ):
                found.append(Range(name, (), ()))
    return found


def _target(parser: Parser, tokens: Tokens, ranges: Sequence[Range], squares_too: bool = False) -> Target | None:
    named = whole_name(tokens)
    if named is None or (named[1] and not squares_too):
        return None
    written, squared = named
    by_name = {each.name: each for each in ranges}
    above = split(written.bracketed[0].inside, ",") if written.bracketed else []
    own = [by_name[name] for item in above if (name := index_name(item)) in by_name]
    if own:
        written = replace(written, bracketed=())
    items = subscript_items(written.below)
    own += [by_name[name] for item in items if (name := index_name(item)) in by_name]
    label = tuple(token for item in items if index_name(item) not in by_name for token in item)
    if letters_in(label) & by_name.keys() or len({each.name for each in own}) < len(own):
        return None
    name = written.name(label if own else None)
    if above and not written.bracketed:
        parser.context.superscripted.add(name)
    return Target(written, name + "^2" * squared, tuple(own))


def _subjects(parser: Parser, statement: Statement) -> list[Target]:
    left = split(statement.tokens, *RELATIONS, "given")[0]
    targets = [_target(parser, item, statement.ranges, statement.relation == "~") for item in split(left, ",")]
    return [target for target in targets if target]


def _is_count(statement: Statement) -> bool:
    return statement.tokens[-1].is_letter(r"\mathbb{N}")


def _define(parser: Parser, statement: Statement, introduced: set[Key]) -> bool:
    """`:=`, or a plain `=` with a name on its left that nothing else introduces."""
    if statement.relation not in (":=", "="):
        return False
    sides, signs = cut(statement.tokens, [statement.relation])
    left, body = sides[0], sides[-1]
    parameters = (
        tuple(split(left[-1].inside, ",", ";", "given", "against"))
        if len(left) > 1 and left[-1].sign in ("()", "[]") and left[-2].sign != "^"
        else None
    )
    target = _target(parser, left[:-1] if parameters else left, statement.ranges, squares_too=True)
    is_named = target is not None and all(whole_name(parameter) for parameter in parameters or ())
    if statement.relation == "=":
        base = (target.written.name(()), 0) if target else None
        is_taken = (
            target is None or target.key in introduced or target.key in parser.context.entries or base in introduced
        )
        is_taken = is_taken or (
            base is not None
            and any(name == base[0] for name, _ in introduced)
            and bool(target and target.written.below)
        )
        if (
            not is_named
            or is_taken
            or left[0].text in letters_in(body)
            and len(left) == 1
            or left[0].word
            or has(left, ["^"])
            and len(left) == 3
            and left[0].text not in (r"\sigma", "s", r"\hat{\sigma}")
        ):
            return False
    if not is_named or target is None or len(signs) > 1 or not body:
        raise error("a definition has a name on its left, as in S := … or f(x) := …", *statement.tokens)
    if target.key in parser.context.entries:
        raise error(f"{target.name} is defined twice", *left)
    parser.context.entries[target.key] = Definition(target.name, target.ranges, parameters, body)
    return True


def _family(parser: Parser, target: Target, axes: tuple[Expr, ...]) -> Symbol:
    _, indices, lowers, uppers = bind_ranges(parser, target.ranges)
    origins = [
        1 if not each.upper else rational_value(lower) for each, lower in zip(target.ranges, lowers, strict=True)
    ]
    if (
        None in origins
        or any(origin != 1 for origin in origins[1:])
        or INFINITY in uppers
        or any(not upper.free.isdisjoint(indices) for upper in uppers)
    ):
        raise error("a family needs ranges such as i = 1, …, n that do not depend on each other", target.written.letter)
    origin = int(origins[0] or 0) if origins else 1
    sizes = tuple(shifted(upper, origin if at == 0 else 1) for at, upper in enumerate(uppers))
    return family_symbol(target.name, axes, sizes, origin)


def _is_new(parser: Parser, target: Target) -> bool:
    """Not so for v_i where the vector v is declared, or for a defined name."""
    context = parser.context
    known = context.entries.get(target.key)
    if known is not None:
        return isinstance(known, Symbol) and known not in context.declared
    array = context.entries.get((target.name, 0))
    if target.ranges and isinstance(array, Definition):
        from derive.reader.definitions import rank_of_entry

        return rank_of_entry(parser, array, 0) != len(target.ranges)
    if len(target.ranges) == 2 and (target.name, 1) in context.entries:
        return False
    return not (target.ranges and isinstance(array, Symbol) and len(array.shape.axes) == len(target.ranges))


def _introduce(parser: Parser, target: Target, symbol: Symbol) -> None:
    parser.context.entries[target.key] = symbol
    parser.context.declared.add(symbol)


def _declare(parser: Parser, statement: Statement) -> None:
    """Gives the names in `a, b ∈ set` their shapes."""
    (_, right), (sign,) = cut(statement.tokens, ["in"])
    targets = [target for target in _subjects(parser, statement) if _is_new(parser, target)]
    if not targets:
        return
    collection = read_collection(bind_ranges(parser, statement.ranges)[0], right, sign)
    for target in targets:
        found = look_up(parser, target.written) if target.written.below and not target.ranges else None
        if collection.axes or not (found and found.indices):
            _introduce(parser, target, _family(parser, target, collection.axes))


def _declare_function(parser: Parser, statement: Statement) -> None:
    names, *signature = split(statement.tokens, ":", "to")
    targets = [_target(parser, item, statement.ranges) for item in split(names, ",")]
    if len(signature) != 2 or not all(targets):
        raise error(r"a function is declared as in f : \mathbb{R}^d \to \mathbb{R}", *statement.tokens)
    inputs = tuple(read_collection(parser, item, names[0]).axes for item in split(signature[0], "times"))
    output = read_collection(parser, signature[1], names[0])
    value = Symbol("", output.axes)
    lower = upper = None
    for bound in output.conditions(value):
        if not isinstance(bound, t.Relation) or bound.operator not in ("<", "<=", ">", ">="):
            raise error("the values of a function lie in an interval", *signature[1])
        is_lower = (bound.left == value) == bound.operator.startswith(">")
        other = bound.right if bound.left == value else bound.left
        lower, upper = (other, upper) if is_lower else (lower, other)
    for target in filter(None, targets):
        family = bind_ranges(parser, target.ranges)[3]
        parser.context.entries[target.key] = t.Function(target.name, inputs, output.axes, lower, upper, family)


def _declare_subjects(parser: Parser, statement: Statement, random: set[Key]) -> None:
    """`σ > 0` declares σ. In `0 < x < π`, π stays the number."""
    context = parser.context
    sides = split(statement.tokens, *RELATIONS)
    has_numbers_only = sum(bool(letters_in(side)) for side in sides) == 1
    for at, side in enumerate(sides if statement.relation != "in" else []):
        for item in split(side, ","):
            named = whole_name(item)
            target = _target(parser, item, statement.ranges, squares_too=True)
            if (
                not named
                or not target
                or target.key in random
                or target.key in context.entries
                or item[0].kind == "word"
            ):
                continue
            if (
                item[0].text.startswith(r"\mathb")
                or (item[0].is_letter("I") and not has_numbers_only)
                or (
                    item[0].is_letter(r"\pi", "e", "I")
                    and named[0].is_bare
                    and not (has_numbers_only or (len(sides), at) == (3, 1))
                )
            ):
                continue
            target = replace(target, name=target.name.removesuffix("^2"))
            if (
                target.key in random
                or not _is_new(parser, target)
                or (not target.ranges and named[0].below and look_up(parser, named[0]))
            ):
                continue
            symbol = context.entries.get(target.key) or undeclared_symbol(context, target.key, item[0].bold)
            assert isinstance(symbol, Symbol)
            context.declared.add(symbol)
            if named[1] and has_numbers_only and has(statement.tokens, ["<", ">"]):  # σ² > 0 makes σ its root
                context.facts.append(t.Relation(">", symbol, ZERO))


def _parents_first(drawn: list[Statement]) -> list[Statement]:
    def names(tokens: Tokens) -> set[str]:
        return {
            spell(run[at : at + 3])
            if run[at + 1 : at + 2] and run[at + 1].sign == "_" and run[at + 2].kind == "number"
            else token.text
            for run in runs_in(tokens)
            for at, token in enumerate(run)
            if token.kind == "letter" and (not at or run[at - 1].sign != "^")
        }

    ordered: list[Statement] = []
    pending = list(drawn)
    while pending:
        targets = [names(split(each.tokens, "given", "~")[0]) - {r.name for r in each.ranges} for each in pending]
        needs = [
            names(split(each.tokens, "~")[-1][1:]) | names(split(split(each.tokens, "~")[0], "given")[-1])
            for each in pending
        ]
        ready = (at for at in range(len(pending)) if not any(needs[at] & (other - targets[at]) for other in targets))
        ordered.append(pending.pop(next(ready, 0)))
    return ordered


def _draw(parser: Parser, statement: Statement) -> None:
    context = parser.context
    sides, signs = cut(statement.tokens, ["~"])
    subjects, *given = split(sides[0], "given")
    for item in split(subjects, ","):
        target = _target(parser, item, statement.ranges, squares_too=True)
        if target is None or len(signs) > 1 or isinstance(context.entries.get(target.key), Definition | t.Function):
            raise error(
                r"a random variable is introduced by its name, as in x \sim \mathcal{N}(0, 1)", *sides[0] or signs
            )
        inner, indices, lowers, _ = bind_ranges(parser, target.ranges)
        distribution = read_distribution(inner, sides[1], signs[0])
        if isinstance(distribution, t.Law):
            raise error("name a distribution here", *sides[1])
        if _is_new(parser, target) or context.entries.get(target.key) in context.shapeless:
            _refuse_use_before_draw(parser, target, item)
            _introduce(parser, target, _family(parser, target, like("", distribution).axes))
        symbol = context.entries.get(target.key) or context.entries.get((target.name, 0))
        if not isinstance(symbol, Symbol) or symbol.origin != 1 or symbol in distribution.free:
            raise error("random variables are counted from 1, and none may depend on a member of its own family", *item)
        sizes = (symbol.family or symbol.axes)[: len(indices)]
        for each, lower, size in zip(target.ranges, lowers, sizes, strict=True):
            if not (
                context.sizes.unify(lower, ONE)
                and (not each.upper or context.sizes.unify(size, parser.expression(each.upper)))
            ):
                raise error("every member of a family must be drawn", *statement.tokens)
        distribution = _under_condition(inner, symbol, distribution, given, signs[0])
        context.draws.pop(symbol, None)
        context.draws[symbol] = fit(
            context, t.Draw(entry(symbol, *indices), distribution, indices, sizes), statement.tokens
        )
        for condition in validity(distribution):
            if not context.is_random(condition) and condition.free:
                used = [(index, size) for index, size in zip(indices, sizes, strict=True) if index in condition.free]
                context.implied.append(
                    for_all(tuple(index for index, _ in used), tuple(size for _, size in used), condition)
                )


def _refuse_use_before_draw(parser: Parser, target: Target, place: Tokens) -> None:
    earlier = parser.context.entries.get(target.key)
    if any(earlier in draw.free for draw in parser.context.draws.values()):
        raise error(f"{target.name} is used before it is drawn: put this hypothesis earlier", *place)


def _under_condition(
    parser: Parser, symbol: Symbol, distribution: t.Distribution, given: list[Tokens], sign: Token
) -> t.Distribution:
    """`x | z = k ~ N(μ_k, 1)` is `x ~ N(μ_z, 1)`; `x | z = 0` and `x | z = 1` are joined case by case."""
    context = parser.context
    earlier = context.draws.get(symbol)
    events = [
        each
        for item in (split(given[0], ",") if given else [])
        if has(item, RELATIONS)
        for each in read_conditions(parser, item)
    ]
    for event in list(events):
        if (
            isinstance(event, t.Relation)
            and event.operator == "="
            and isinstance(event.right, Symbol)
            and event.right not in context.draws
        ):
            distribution = substitute(distribution, {event.right: event.left})  # type: ignore[assignment]
            events.remove(event)
    if earlier and not (
        events
        and earlier.distribution.name == distribution.name
        and isinstance(earlier.distribution.parameters[0], t.Cases)
    ):
        raise error(f"{symbol.name} is given two distributions", sign)
    if not events:
        return distribution
    condition = events[0] if len(events) == 1 else t.Logic("and", tuple(events))
    before = (
        [each for each in earlier.distribution.parameters if isinstance(each, t.Cases)]
        if earlier
        else [t.Cases((), (), None)] * len(distribution.parameters)
    )
    joined = (
        t.Cases((*old.conditions, condition), (*old.values, new), None)
        for old, new in zip(before, distribution.parameters, strict=True)
    )
    return t.Distribution(distribution.name, tuple(joined))
