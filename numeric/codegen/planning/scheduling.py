"""From ordered terms to a plan: steps are made, the short ones merged, and the rest named and put in stages."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import cache

from numeric.codegen.lowering.signature import Result
from numeric.codegen.names import Names
from numeric.codegen.planning.naming import names_for
from numeric.codegen.planning.staging import stages_of
from numeric.codegen.planning.steps import (
    REDUCTIONS,
    Branch,
    Plan,
    Setting,
    Step,
    references,
    reindexed,
    stored,
    with_leaves,
)
from numeric.codegen.planning.unfolding import Unfolding
from numeric.codegen.terms.core import Term, walk
from numeric.codegen.terms.operations import ELEMENTWISE

_LONGEST_EXPRESSION = 11
"""In operands and operations. Anything longer is given a name."""


def schedule(results: Sequence[Result], setting: Setting) -> Plan:
    unfolding = Unfolding(setting)
    outputs = [Step(result.name, result.axes, unfolding.refer(result.term)) for result in results]
    wanted = {each.term.data: each.name for each in reversed(outputs) if each.term.op == "stored"} | unfolding.wanted
    steps = _inlined(unfolding.steps, outputs, wanted)
    final = names_for(steps.values(), wanted, setting.taken)
    nodes: dict[str, Step | Branch] = {}
    for group in _groups(steps):
        first = group[0]
        node: Step | Branch
        if first.term.op == "branch":
            node = _branch(group, final, unfolding)
        else:
            node = replace(first, name=final[first.name], term=_named(first.term, final))
        nodes |= dict.fromkeys(node.names, node)
    outputs = [replace(output, term=_named(output.term, final)) for output in outputs]
    sparse = frozenset(final.get(name, name) for name in unfolding.sparse)
    return Plan(stages_of(nodes, outputs, setting.rows), tuple(outputs), sparse)


def _named(term: Term, final: Mapping[str, str]) -> Term:
    return with_leaves(term, lambda x: stored(final[x.data], *x.indices) if x.op == "stored" and x.data in final else x)


def _branch(group: list[Step], final: Mapping[str, str], unfolding: Unfolding) -> Branch:
    views = {repr(view): _named(view, final) for step in group for view in step.term.args[1:]}
    formal = Names()
    parameters = {key: formal.new(view.data if view.op == "stored" else "size") for key, view in views.items()}
    inside, outside = (
        _side([unfolding.sides[step.name][side] for step in group], parameters, unfolding.setting) for side in (0, 1)
    )
    names, condition = tuple(final[step.name] for step in group), _named(group[0].term.args[0], final)
    return Branch(names, group[0].axes, condition, tuple(views.values()), tuple(parameters.values()), inside, outside)


def _side(terms: list[Term], parameters: dict[str, str], setting: Setting) -> Plan:
    def named(leaf: Term) -> Term:
        if leaf.op != "input" or leaf.data.name not in parameters:
            return leaf
        return Term("input", data=leaf.data._replace(name=parameters[leaf.data.name]))

    results = [Result("value", (), with_leaves(term, named)) for term in terms]
    return schedule(results, Setting(parameters.values(), branch_from=setting.branch_from))


def _inlined(steps: dict[str, Step], outputs: list[Step], named: Collection[str]) -> dict[str, Step]:
    """A short expression that is used once goes where it is used, and so does any change of sign."""
    steps = dict(steps)
    uses = Counter(name for step in (*steps.values(), *outputs) for name in _mentions(step.term))
    for name, step in steps.items():
        if step.term.op not in (*ELEMENTWISE, *REDUCTIONS, "stored"):
            continue
        term, extent = step.term, {*step.term.axes, *step.term.bound}
        for view in [each for each in walk(term) if each.op == "stored" and each.data in steps]:
            used = steps[view.data]
            if used.kind != "plain" or used.term.op not in ELEMENTWISE or used.name in named:
                continue
            short = _length(term) + _length(used.term) <= _LONGEST_EXPRESSION
            negation = term.op == "add" and (-used.term).op == "stored"
            if negation or (short and uses[used.name] == 1 and set(view.axes) == extent):
                term = _replaced(term, view, reindexed(used.term, dict(zip(used.axes, view.indices, strict=True))))
        steps[name] = replace(step, term=term)
    needed = set(references(*(output.term for output in outputs)))
    for step in reversed(steps.values()):
        needed.update(references(step.term) if step.name in needed else ())
    return {name: step for name, step in steps.items() if name in needed}


def _groups(steps: dict[str, Step]) -> list[list[Step]]:
    """Branches on one condition share their work, unless one needs another."""

    @cache
    def ancestors(name: str) -> frozenset[str]:
        used = [each for each in references(steps[name].term) if each in steps]
        return frozenset(used).union(*map(ancestors, used))

    def key(step: Step) -> object:
        earlier = frozenset(each for each in ancestors(step.name) if steps[each].term.op == "branch")
        return (step.term.args[0], step.axes, earlier) if step.term.op == "branch" else step.name

    groups: dict[object, list[Step]] = {}
    for step in steps.values():
        groups.setdefault(key(step), []).append(step)
    return list(groups.values())


def _replaced(term: Term, leaf: Term, value: Term) -> Term:
    return with_leaves(term, lambda each: value if each == leaf else each)


def _mentions(term: Term) -> list[str]:
    return [term.data] if term.op == "stored" else [name for arg in term.args for name in _mentions(arg)]


def _length(term: Term) -> int:
    return 1 + sum(map(_length, term.args)) if not term.is_constant else 1 + bool(term.args)
