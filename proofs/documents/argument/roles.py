"""What each relation of a document does: claim, define or constrain."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Sequence
from dataclasses import replace

from derive.reader.tokens import Tokens, has
from proofs.documents.argument import statements
from proofs.documents.argument.constants import is_objective
from proofs.documents.argument.drafts import Draft, Form, Passage, Premise
from proofs.documents.argument.statements import Target, has_constant
from proofs.documents.context import wording
from proofs.documents.context.densities import defined_density, densities_in, is_abstract, is_modelled, written_out
from proofs.documents.context.draws import is_distribution
from proofs.documents.context.ranges import for_all, stated_ranges
from proofs.documents.context.scope import Fact, Scope
from proofs.documents.context.terms import (
    Call,
    derivative_variables,
    has_derivative,
    has_operator,
    is_number,
    primed_variable,
    tokens_of,
)
from proofs.documents.model import Role
from proofs.documents.source.chains import Chain, chains_in, labels_in
from proofs.documents.source.sentences import Formula, Unit

_ORDERS = ("<", "<=", ">", ">=", "!=", "succ", "succeq", "prec", "preceq")
_FORMS_KEPT = 12


class Argument:
    """Goes through the chains of a document in order, and adds what they state to the scope."""

    def __init__(self, scope: Scope) -> None:
        self.scope, self.lexicon = scope, scope.lexicon
        self.drafts: list[Draft] = []
        self.labels: dict[str, list[int]] = {}
        self.titles: tuple[str, ...] = ()
        self.passage = Passage()
        self._forms: deque[Form] = deque(maxlen=_FORMS_KEPT)
        self._provisional: deque[Fact] = deque(maxlen=8)
        self._derivatives: deque[Premise] = deque(maxlen=8)
        self._equation: Premise | None = None
        self._last: Draft | None = None
        self._chains = 0
        self._skips = False
        self.heading_time = 0
        self.change_time = 0
        """When the words last said that something is done differently."""
        self._has_varied = False
        self._moments = statements.Moments(scope)

    def start_problem(self, passage: Passage) -> None:
        self.passage, self._equation, self._has_varied = passage, None, False
        self._provisional.clear()
        self._derivatives.clear()

    def read(self, formula: Formula, unit: Unit, words: str) -> None:
        """`words` lead up to the formula."""
        inline, first = unit.kind == "sentence", len(self.drafts)
        ranges = self.passage.ranges | dict(stated_ranges(" ".join(each.text.string for each in unit.formulas)))
        conditions = [chain for chain in formula.chains[1:] if statements.is_side_condition(chain)]
        for at, chain in enumerate([*conditions, *(each for each in formula.chains if each not in conditions)]):
            if statements.is_range(chain) or not chain.signs:
                self._go_on(chain, inline)
                continue
            own = chain.lead if chain.lead == "implies" or chain in conditions else f"{words} {chain.lead}"
            if unit.explains and not wording.CONCLUDES.search(own):
                own = f"where {own}"
            self._chain(chain, formula, unit, own, ranges, stacked=at > len(conditions) and chain.starts_row)
            for label in labels_in(formula.text.string):
                self.labels.setdefault(label, []).append(self._chains)
        if self._skips and not inline:
            self._skips = False
            for draft in self.drafts[first:]:
                _label(draft, "skipped", "a note says to skip it")

    def obey(self, order: str, calls: Sequence[Call]) -> None:
        """A note that is no hypothesis."""
        self._skips = self._skips or order == "skip"
        if order == "varying":
            self.passage.varying = tuple(call.name.latex for call in calls)

    def suppose(self, note: Formula) -> None:
        """A note's hypotheses are taken as they stand."""
        text = note.text.string.replace("$", " ").strip()
        ranges = self.passage.ranges | dict(stated_ranges(text))
        chains = [chain for chain in chains_in(note.text.sub(re.compile(r"\$"), " ")) if not statements.is_range(chain)]
        for chain in chains:
            facts = statements.declarations(chain, self.scope, ranges) if chain.signs else []
            statement = chain.sides[0].string + "".join(
                f" {sign.spelling} {side.string}" for sign, side in zip(chain.signs, chain.sides[1:], strict=True)
            )
            target = statements.target_of(tokens_of(chain.sides[0].string), self.lexicon)
            if not facts and target and [sign.kind for sign in chain.signs] in (["="], [":="]):
                if not statements.is_recursive(target, chain.sides[1].string, self.lexicon):
                    facts = [target.definition(chain.sides[1].string, ranges, self.lexicon)]
            names = [
                name
                for name in self.lexicon.names(statement if chain.signs else text)
                if name.indices or name.stem not in ranges.values()
            ]
            if not facts and names:
                facts = [Fact("constraint", tuple(names), for_all(statement, names, ranges) if chain.signs else text)]
            for fact in facts:
                for doubt in [
                    each for name in fact.subjects for each in self.scope.about(name.base) if each.kind == "doubt"
                ]:
                    self.scope.change(doubt, None)
                self.scope.add(fact)

    def referent(self, words: str) -> str:
        """The result in the last display that "call this …" or "call the first of these …" points to, if plain."""
        shown = [draft for draft in self.drafts[-12:] if self._last and draft.formula is self._last.formula]
        results = list({draft.chain: draft.right.string for draft in shown}.values())
        match = re.search(r"(?:(first|former)|(last|latter)|this|it|that)(?: of these| one| matrix)?(?: by)? ⟦", words)
        if not (match and results) or (len(results) > 1) != bool(match[1] or match[2]):
            return ""
        return results[0 if match[1] else -1]

    def _go_on(self, chain: Chain, inline: bool) -> None:
        """A display that is one expression may be the left side of the next."""
        if not inline and not chain.signs:
            self._last = None

    def _chain(
        self, chain: Chain, formula: Formula, unit: Unit, words: str, ranges: dict[str, str], stacked: bool
    ) -> None:
        inline, sides = unit.kind == "sentence", list(chain.sides)
        previous = self._last if not sides[0] and not inline else None
        if previous and self._last:
            sides[0] = previous.right
        else:
            self._chains += 1
        first, facts = len(self.drafts), statements.declarations(chain, self.scope, ranges)
        for number, sign in enumerate(chain.signs):
            earlier = (previous.head, *previous.earlier[1:][-4:], previous.left.string) if previous else ()
            draft = Draft(
                formula, sign, sides[number], sides[number + 1], earlier, self._chains, self.titles,
                self.scope.view(), self.passage, unit.lead or (unit if inline else None),
                f"{words} {chain.remarks.get(number, '')} {sign.note}", inline,
                bool(previous and (previous.after_proportional or previous.sign.kind == "propto")),
                tuple(self._provisional), tuple(self._forms),
            )  # fmt: skip
            if previous is None:
                draft.cites = tuple(
                    chain
                    for label in re.findall(r"\(([^()]{1,40})\)", _spoken(unit))
                    for chain in self.labels.get(label, ())
                )
            self.drafts.append(draft)
            if facts and not self._is_checkable(draft, facts):
                self._declare(draft, facts if number == 0 else [])
            else:
                self._relation(draft, previous, ranges, stacked)
            previous = draft
        drafts = self.drafts[first:]
        self._note_chain(drafts, ranges)
        self._last = self._last if inline else drafts[-1]

    def _is_checkable(self, draft: Draft, facts: Sequence[Fact]) -> bool:
        """A bound on what is already defined, or a posterior distribution, is a claim."""
        if draft.sign.kind == "~":
            return statements.is_derived_law(draft, facts[0])
        is_defined = any(self.scope.definition(name) for fact in facts for name in fact.subjects)
        is_current = any(
            each.problem == self.scope.problem for name in facts[0].subjects for each in self.scope.about(name.base)
        )
        return draft.sign.kind in _ORDERS and is_defined and is_current and not draft.inline

    def _declare(self, draft: Draft, facts: Sequence[Fact]) -> None:
        _label(draft, "condition", "a hypothesis")
        last_words = " ".join(draft.words.split()[-3:])
        is_supposed = draft.sign.kind in _ORDERS and re.search(r"\b(?:if|when|whenever|unless|iff)\b", last_words, re.I)
        is_concluded = draft.sign.kind in _ORDERS and wording.CONCLUDES.search(last_words)
        for fact in facts:
            if is_supposed or is_concluded or wording.ASKS.search(draft.words):
                self._provisional.append(replace(fact, time=self.scope.time))
            else:
                is_case = fact.kind == "bound" and bool(wording.OPENS_CASE.search(last_words))
                self.scope.add(replace(fact, is_case=is_case), introduces=not wording.RECALLS.search(last_words))

    def _relation(self, draft: Draft, previous: Draft | None, ranges: dict[str, str], stacked: bool) -> None:
        kind, left, right = draft.sign.kind, tokens_of(draft.left.string), tokens_of(draft.right.string)
        if not draft.left or not draft.right:
            _label(draft, "skipped" if draft.inline else "unreadable", "this relation lacks a side")
        elif kind == "approx" and not is_number(right[:1] if right[:1] and right[0].kind == "number" else right):
            _label(draft, "skipped", "an approximation has no exact meaning to check")
        elif kind in ("in", "notin", "!="):
            _label(draft, "condition", "a hypothesis")
        elif kind == "<-":
            _label(draft, "condition", "an update rule")
            self._solution(draft, statements.target_of(left, self.lexicon), ranges)
        elif previous is None:
            self._first(draft, left, right, ranges, stacked)
        else:
            self._later(draft, previous, left, right, ranges)
        if draft.role == "claim" and wording.MISTAKEN.search(draft.words):
            draft.doubt = "the text may offer it as a mistake"

    def _later(self, draft: Draft, previous: Draft, left: Tokens, right: Tokens, ranges: dict[str, str]) -> None:
        is_equation = draft.sign.kind in ("=", "!=0")
        if is_equation and is_number(right, "0") and self._is_stationary(draft):
            self._set_to_zero(draft, draft.left.string)
        elif previous.reason == _STATIONARY or (previous.role == "condition" and is_number(left)):
            _label(draft, "condition", _STATIONARY if is_number(right, "0") else "part of an equation to be solved")
            if is_number(left, "0") and not is_number(right):
                self._set_to_zero(draft, draft.right.string)
        elif previous.reason == "a special case" and (target := statements.target_of(left, self.lexicon)):
            _label(draft, "condition", previous.reason)
            self._provisional.append(
                replace(
                    target.definition(draft.right.string, ranges, self.lexicon), time=self.scope.time, explains=True
                )
            )
        elif not self._names_result(draft, right, ranges) and not self._defines_density(draft, left, ranges):
            is_constraint = previous.reason == "a constraint"
            is_value = is_equation and is_number(right, "0", "1") and not has_operator(tokens_of(draft.head))
            if is_constraint or is_value or (not is_equation and wording.CONSTRAINS.search(draft.words)):
                _label(draft, "condition", "a constraint", tentative=True)
                self._constrain(draft, ranges, is_derived=not is_constraint)

    def _first(self, draft: Draft, left: Tokens, right: Tokens, ranges: dict[str, str], stacked: bool) -> None:
        kind, words = draft.sign.kind, draft.words
        target = statements.target_of(left, self.lexicon) if kind in ("=", ":=") else None
        if target and has(target.call.arguments or (), ["+", "-"]) and wording.SETS_TO_ZERO.search(words):
            target = None  # a product, such as n(1 − p)
        is_zero = kind in ("=", "!=0") and (is_number(right, "0") or is_number(left, "0"))
        if is_zero and (self._is_stationary(draft) or (is_number(left, "0") and has_derivative(right))):
            self._follow(draft, stacked)
            self._set_to_zero(draft, (draft.left if is_number(right, "0") else draft.right).string)
        elif kind in ("=", ":=") and self._defines_density(draft, left, ranges):
            pass
        elif target and not next(densities_in(left, self.lexicon), None):
            self._named(draft, target, right, ranges, stacked)
        elif kind == "=" and self._moments.add(draft, ranges):
            _label(draft, "condition", "a hypothesis")
        elif self._names_result(draft, right, ranges):
            pass
        elif wording.ASKS.search(words):
            _label(draft, "skipped", "what the exercise asks to show", tentative=True)
        elif has_operator(left) or has_operator(right) or next(densities_in(left, self.lexicon), None):
            if wording.CONSTRAINS.search(_last(words, 5)) or (draft.inline and is_number(right)):
                _label(draft, "condition", "a constraint", tentative=True)
        else:
            self._equation_or_identity(draft, ranges, stacked)

    def _equation_or_identity(self, draft: Draft, ranges: dict[str, str], stacked: bool) -> None:
        words = draft.words
        is_imposed = wording.CONSTRAINS.search(_last(words, 8)) or words.startswith("where")
        is_derived = self._follow(draft, stacked)
        if draft.sign.kind == "propto" or has_constant(draft.right.string):
            if is_derived or draft.inline:
                _label(draft, "condition", "an equation to be solved", tentative=True)
        elif is_derived or is_imposed or draft.inline or is_number(tokens_of(draft.right.string), "0", "1"):
            _label(draft, "condition", "an equation to be solved" if is_derived else "a constraint", tentative=True)
            self._constrain(draft, ranges, is_derived)
        elif not (
            wording.ASSERTS.search(words) or "(" in draft.left.string or self._is_long(draft) or self._works_out(draft)
        ):
            draft.doubt = "it may be an equation to be solved, and no identity"
            self._constrain(draft, ranges, True)

    def _works_out(self, draft: Draft) -> bool:
        """Whether it draws a conclusion about what this problem has defined, with nothing being solved for."""
        facts = [fact for name in self.lexicon.names(draft.left.string) for fact in draft.view.about(name)]
        is_defined = any(":=" in fact.latex and fact.problem == self.scope.problem for fact in facts)
        is_solving = self._has_varied or wording.RESTRICTS.search(draft.words) or wording.SOLVES.search(draft.words)
        return is_defined and not is_solving and bool(wording.CONCLUDES.search(draft.words))

    def _is_long(self, draft: Draft) -> bool:
        return any(len(chain.signs) > 1 and chain.signs[0] is draft.sign for chain in draft.formula.chains)

    def _constrain(self, draft: Draft, ranges: dict[str, str], is_derived: bool = False) -> None:
        """An equation that is stated holds from here on. One that is derived, or supposed, may hold."""
        if draft.sign.kind == "=":
            self._equation = Premise(draft.left.string, draft.right.string, draft.chain, time=self.scope.time)
        if (fact := statements.constraint(draft, ranges)) is None:
            return
        last_words = _last(draft.words, 3)
        is_stated = not (
            is_derived or wording.CONCLUDES.search(last_words) or re.search(r"(?i)\b(?:if|when)\b", last_words)
        )
        is_free = not any(self.scope.definition(name) for name in fact.subjects)
        if is_stated and is_free and statements.is_structural(draft):
            self.scope.add(fact, introduces=False)
        else:
            self._provisional.append(replace(fact, time=self.scope.time, explains=is_stated))

    def _is_stationary(self, draft: Draft) -> bool:
        head = tokens_of(draft.head)
        is_gradient = (has_derivative(head) or bool(primed_variable(head))) and not statements.is_averaged(head)
        return is_gradient or draft.sign.kind == "!=0" or bool(wording.SETS_TO_ZERO.search(draft.words))

    def _set_to_zero(self, draft: Draft, side: str) -> None:
        _label(draft, "condition", _STATIONARY, tentative=bool(draft.premises))
        self._equation = Premise(side, "0", draft.chain, self._variable(draft.head), self.scope.time)
        if self._equation.variable and not has_derivative(tokens_of(side)):
            self._derivatives.append(self._equation)
        if names := self.lexicon.names(side):
            self._provisional.append(Fact("constraint", names, f"{side} = 0", time=self.scope.time))

    def _variable(self, head: str) -> Call | None:
        variables = [
            self.lexicon.plain(each)
            for each in [*derivative_variables(tokens_of(head))] or [primed_variable(tokens_of(head))]
        ]
        function = self.lexicon.call(tokens_of(head)[1:]) if has(tokens_of(head)[:1], ["nabla"]) else None
        defined = self.scope.definition(function.name) if function else None
        if defined and len(defined.parameters or ()) == 1:
            return self.lexicon.plain(tokens_of((defined.parameters or ())[0]))
        is_second = (
            re.search(
                r"(?:\\partial|\\nabla|\{d|d\})[^^]{0,12}?\^\s*\{?2\}?\s*(?:\}|_|\\|[A-Za-z])", head.partition("}{")[0]
            )
            and "frac" in head
        )
        return (
            variables[0]
            if len(variables) == 1 and not is_second and not re.search(r"\\nabla(?:_\S+)?\^", head)
            else None
        )

    def _follow(self, draft: Draft, stacked: bool) -> bool:
        """Finds what the equation is said to follow from."""
        words, equation = draft.words, self._equation
        is_near = equation is not None and self.scope.time - equation.time <= 6
        if wording.SETS_TO_ZERO.search(words):
            is_written = not wording.DIFFERENTIATES.search(words) or is_near
            draft.premises = tuple(reversed(self._derivatives))[:3] if is_written else ()
            draft.premises = (equation,) if equation and is_near and (stacked or not draft.premises) else draft.premises
            return True
        says_so = (
            stacked or words.startswith("implies") or wording.CONCLUDES.search(words) or wording.SOLVES.search(words)
        )
        goes_on = not words.strip() and not draft.inline and self._derivatives
        known = draft.view.depends(equation.left, equation.right).keys() if equation else set()
        is_related = not known.isdisjoint(draft.view.depends(draft.left.string, draft.right.string))
        if equation and is_near and is_related and (says_so or goes_on):
            draft.premises = (equation,)
        return bool(draft.premises) or words.startswith("implies")

    def _named(self, draft: Draft, target: Target, right: Tokens, ranges: dict[str, str], stacked: bool) -> None:
        """The left side is a name, a function at its arguments, or the logarithm or the inverse of one."""
        name, words, view = target.call.name, draft.words, draft.view
        old = self.scope.definition(name)
        is_explicit = (
            draft.sign.kind == ":=" or words.startswith("where") or bool(wording.DEFINES.search(_last(words, 7)))
        )
        if not is_explicit or wording.SETS_TO_ZERO.search(words):
            if self._solution(draft, target, ranges, stacked):
                return None
        if wording.SETS_TO_ZERO.search(words) and old and not words.startswith("where"):
            return self._equation_or_identity(draft, ranges, stacked)
        if statements.is_recursive(target, draft.right.string, self.lexicon) and not (old and target.call.arguments):
            _label(draft, "condition", "an update rule, or a constraint", tentative=True)
            return self._constrain(draft, ranges)
        if target.is_instance(view, old):
            if not self._names_result(draft, right, ranges) and not target.is_known(view, old):
                _label(draft, "definition", "", tentative=False)
            return None
        fact = target.definition(draft.right.string, ranges, self.lexicon, explains=is_explicit)
        is_named_here = old and old.assumed == old.latex and old.problem == self.scope.problem
        if old and (old.fixed or (old.assumed and not (is_named_here and target.wrapper))):
            old = None
        if old is None:
            return self._new_name(draft, target, fact, right, is_explicit, ranges)
        known = {*view.depends(draft.left.string), *(each.base for each in target.parameter_names(self.lexicon))}
        is_fresh = bool(view.depends(draft.right.string).keys() - known)
        if is_fresh and statements.is_factorisation(draft, old):
            _label(draft, "condition", "a factorisation")
            self._provisional.append(replace(fact, time=self.scope.time, explains=True))
        elif is_fresh and self._names_result(draft, right, ranges):
            pass
        elif is_number(right) and (draft.inline or wording.SUPPOSES.search(_last(words, 2))):
            _label(draft, "condition", "a special case", tentative=True)
            self._provisional.append(replace(fact, time=self.scope.time))
        elif is_fresh or draft.sign.kind == ":=" or not self._is_restated(draft, target, old):
            _label(draft, "definition", "", tentative=not is_fresh and not words.startswith("where"))
            self.scope.add(fact)
        elif old.problem != self.scope.problem:
            self.scope.add(fact, introduces=False)
        return None

    def _is_restated(self, draft: Draft, target: Target, old: Fact) -> bool:
        """Whether a defined name on the left is being worked on, and not given a new meaning."""
        words, view = draft.words, draft.view
        if (
            draft.inline
            or words.startswith("where")
            or wording.REDEFINES.search(words)
            or wording.PRESENTS.match(words)
            or (old.time < self.change_time and not wording.ASSERTS.search(words))
            or wording.SUPPOSES.search(_last(words, 2))
        ):
            return False
        before, after = view.depends(draft.left.string, only_definitions=True), view.depends(draft.right.string)
        is_loose = has_constant(draft.right.string) or is_objective(draft)
        is_concluded = wording.CONCLUDES.search(_last(words, 8)) or wording.ASSERTS.search(words)
        if old.problem != self.scope.problem:
            return (
                bool(is_concluded) and target.call.arguments is None and before.keys() <= after.keys() and not is_loose
            )
        is_special = before.keys() - after.keys() and not is_loose and not self._is_long(draft)
        return not is_special and bool(is_concluded or self._is_long(draft) or old.time >= self.heading_time)

    def _new_name(
        self, draft: Draft, target: Target, fact: Fact, right: Tokens, is_explicit: bool, ranges: dict[str, str]
    ) -> None:
        name, words = target.call.name, draft.words
        is_index = len(right) == 1 and right[0].text in self.lexicon.indices
        is_index = is_index and (bool(name.indices) or not self.scope.about(right[0].text))
        is_value = (
            is_number(right)
            or is_index
            or wording.SUPPOSES.fullmatch(_last(words, 1))
            or (has(right, ["..."]) and has(right, [","]))
        )
        is_value = is_value and not is_distribution(draft.right.string)
        unfolded = written_out(draft.right.string, draft.view, densities=True)
        is_circular = name.base in draft.view.depends(unfolded, only_definitions=True) and not statements.has_namesake(
            target, draft.right.string, self.lexicon
        )
        is_solved = name.base in self.passage.varied and name.base in self.passage.used
        is_solved = is_solved and (
            self._has_varied or bool(wording.SOLVES.search(words) or wording.CONCLUDES.search(words))
        )
        if is_circular or wording.ASKS.search(words):
            _label(
                draft,
                "condition" if is_circular else "skipped",
                "an equation" if is_circular else "what the exercise asks to show",
                tentative=True,
            )
        elif is_value or (is_solved and not is_explicit):
            _label(draft, "condition", "a special case" if is_value else "a solution")
            self._provisional.append(replace(fact, time=self.scope.time, explains=bool(is_value)))
        elif statements.is_listing(right) and (target.call.arguments is None or has(right[0].inside, ["..."])):
            _label(draft, "definition", "")
            self.scope.add(Fact("described" if target.call.arguments is None else "doubt", (name,), "a list"))
        else:
            is_built_in = name.called and name.base not in draft.view.depends(draft.left.string)
            _label(draft, "definition", "", tentative=is_built_in)
            if not (
                is_built_in
                and name.stem in (r"\phi", r"\Phi")
                and re.search(r"2\s*\\pi|mathcal\{N\}|\\phi", draft.right.string)
            ):
                self.scope.add(fact)

    def _solution(self, draft: Draft, target: Target | None, ranges: dict[str, str], stacked: bool = False) -> bool:
        """Whether it solves for a variable that a derivative was taken in, or that the equation before has."""
        if target is None or target.call.arguments is not None or target.wrapper not in ("", "transpose"):
            return False
        if not wording.SETS_TO_ZERO.search(draft.words) and statements.is_recursive(
            target, draft.right.string, self.lexicon
        ):
            return False
        name = target.call.name
        plain = statements.plain_base(name)
        is_moved = any(
            each.base == plain and each.indices == name.indices for each in self.lexicon.names(draft.right.string)
        )
        if plain != name.base and is_moved and not wording.SETS_TO_ZERO.search(draft.words):
            return False  # a step from the old value, which solves nothing
        is_estimate = plain != name.base or draft.sign.kind == "<-"
        own = [each for each in reversed(self._derivatives) if each.variable and each.variable.name.base == plain]
        is_said = self._follow(draft, stacked)
        if own and (
            is_said or is_estimate or wording.CONCLUDES.search(draft.words) or wording.SOLVES.search(draft.words)
        ):
            draft.premises = (own[0],)
        else:
            draft.premises = tuple(
                each for each in draft.premises if plain in draft.view.depends(each.left, each.right)
            )
            if not draft.premises and not (is_said and plain in self.passage.used and not self.scope.definition(name)):
                return False
        _label(draft, "condition", draft.reason or "a solution", tentative=True)
        if target.wrapper or statements.is_recursive(target, draft.right.string, self.lexicon):
            self._constrain(draft, ranges, True)
            return True
        if plain != name.base:
            self.scope.add(target.definition(draft.right.string, ranges, self.lexicon))
        unmarked = statements.unmarked(target, plain, self.lexicon)
        body = statements.without_marks(draft.right.string, self.passage.used, self.lexicon)
        self._provisional.append(replace(unmarked.definition(body, ranges, self.lexicon), time=self.scope.time))
        return True

    def _names_result(self, draft: Draft, right: Tokens, ranges: dict[str, str]) -> bool:
        """Whether the right side is a new name for the left."""
        target = statements.target_of(right, self.lexicon)
        if (
            target is None
            or target.wrapper
            or draft.sign.kind not in ("=", ":=", "=:")
            or next(densities_in(right, self.lexicon), None)
        ):
            return False
        name, view = target.call.name, draft.view
        is_new = not any(fact.is_hypothesis for fact in view.about(name)) and name.base not in view.depends(
            draft.head, draft.left.string
        )
        is_new = (
            is_new and name.base in view.depends(draft.right.string) and name.base not in self.passage.ranges.values()
        )
        if not (is_new or draft.sign.kind != "=") or (is_number(tokens_of(draft.left.string))):
            return False
        _label(draft, "definition", "")
        self.scope.add(target.definition(draft.left.string, ranges, self.lexicon))
        return True

    def _defines_density(self, draft: Draft, left: Tokens, ranges: dict[str, str]) -> bool:
        """Whether the left side is a density, or its logarithm, that the right side gives its meaning."""
        found = statements.density_of(left, self.lexicon)
        if found is None or draft.sign.kind not in ("=", ":=", "propto"):
            return False
        (density, latex, template), view, right = found, draft.view, draft.right.string
        defined, is_exact = defined_density(density, view), draft.sign.kind != "propto" and not has_constant(right)
        known = {*view.depends(defined[0].body), *(item.name.base for item in density.items)} if defined else set()
        is_known = bool(
            defined
            and defined[0].problem == view.problem
            and (not is_exact or view.depends(right).keys() <= known | {"p", "q"} or is_abstract(right, view))
        )
        is_rule = statements.is_probability_rule(density, right, view)
        is_claim = (
            is_known or is_rule or (is_modelled(density, view) and not statements.restates_model(density, right, view))
        )
        if is_exact and not is_known and not wording.ASKS.search(draft.words):
            head = density.head._replace(stem=density.family, label="", indices=())
            self.scope.add(
                Fact("density", (head,), latex, template.format(right), assumed="a rule of probability" * is_rule),
                introduces=False,
            )
            if not is_claim and template == "{}":
                statements.add_draw(density, right, self.scope, ranges)
        if not is_claim:
            _label(draft, "definition", "", tentative=is_modelled(density, view))
        return not is_claim or not draft.earlier

    def _note_chain(self, drafts: list[Draft], ranges: dict[str, str]) -> None:
        """Keeps its last side: a derivative may be set to zero, and a name may be used in this form."""
        last, head = drafts[-1], drafts[0].head
        self._has_varied |= has_operator(tokens_of(head)) or "'" in head
        for draft in drafts:
            self.passage.used.update(
                name.base for side in (draft.left, draft.right) for name in self.lexicon.names(side.string)
            )
        if last.role != "claim" or last.sign.kind != "=":
            return
        if (variable := self._variable(head)) and not has_derivative(tokens_of(last.right.string)):
            self._derivatives.append(Premise(last.right.string, "0", last.chain, variable, self.scope.time))
        target = statements.target_of(tokens_of(head), self.lexicon)
        if target and not target.is_instance(last.view, self.scope.definition(target.call.name)):
            body = statements.without_constant(last.right.string)
            if not statements.is_recursive(target, body, self.lexicon):
                self._forms.append(Form(target.definition(body, ranges, self.lexicon), last.chain))


_STATIONARY = "a derivative is set to zero"


def _label(draft: Draft, role: Role, reason: str, tentative: bool = False) -> None:
    draft.role, draft.reason, draft.tentative = role, reason, tentative


def _last(words: str, count: int) -> str:
    return " ".join(words.split()[-count:]).strip(" ,:(")


def _spoken(unit: Unit) -> str:
    """The words that lead up to a display, with their formulas."""
    lead = unit.lead
    return re.sub(r"⟦(\d+)⟧", lambda mark: lead.formula(mark[1]), lead.words) if lead else ""
