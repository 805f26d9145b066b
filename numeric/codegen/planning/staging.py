"""Steps gathered into as few passes over the rows as their dependencies allow."""

from collections.abc import Callable, Iterable
from functools import cache

from numeric.codegen.planning.steps import (
    Branch,
    Stage,
    Step,
    is_blocked,
    references,
)
from numeric.codegen.terms.core import Term


def stages_of(nodes: dict[str, Step | Branch], outputs: list[Step], rows: Term | None) -> tuple[Stage, ...]:
    """A value's level is the number of passes over the rows that must come before it.

    What a block holds is computed again in each pass that needs it, so that memory does not grow with the rows.
    """

    @cache
    def level(name: str) -> int:
        used = [each for each in references(*nodes[name].terms) if each in nodes]
        return max(map(level, used), default=0) + (nodes[name].kind != "plain")

    def is_local(node: Step | Branch) -> bool:
        return node.kind == "plain" and is_blocked(node.axes)

    def collect(names: Iterable[str], follow: Callable[[Step | Branch], bool], found: list[Step | Branch]) -> None:
        for node in (nodes[name] for name in names if name in nodes):
            if node not in found and follow(node):
                collect(references(*node.terms), follow, found)
                found.append(node)

    ordered: list[Step | Branch] = []
    collect(references(*(output.term for output in outputs)), lambda _: True, ordered)
    stages = []
    for turn in range(max((level(node.names[0]) for node in ordered), default=0) + 1):
        due = [node for node in ordered if level(node.names[0]) == turn and not is_local(node)]
        loop: list[Step | Branch] = []
        for node in (node for node in due if node.kind != "plain"):
            collect(references(*node.terms), is_local, loop)
            loop.append(node)
        stages += [Stage(tuple(loop), rows), Stage(tuple(node for node in due if node.kind == "plain"))]
    return tuple(stage for stage in stages if stage.steps)
