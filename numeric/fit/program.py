"""A model's algorithm as generated code. On a cache hit, neither the prover nor the generator is even imported."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from threading import RLock
from typing import TYPE_CHECKING, Any

from derive.rules.fitting.model import Model
from derive.rules.fitting.quantities import Quantity, dimensions, plain_name
from derive.tree.nodes import Symbol
from numeric.cache import is_remembered, remembered
from numeric.codegen import Definition, Output, load, write_module
from numeric.codegen.names import identifier
from numeric.fit.charts import Values
from numeric.fit.compiling import SECONDS_TO_COMPILE, SECONDS_TO_LOAD

if TYPE_CHECKING:
    from derive.rules.fitting.algorithm import Algorithm

Sizes = tuple[tuple[str, int], ...]
Function = Callable[[Mapping[str, Any]], Values]


@dataclass(frozen=True)
class Outline:
    """What the driver needs to know of an algorithm."""

    hidden: str
    estimated: list[str]
    updated: list[str]
    """The unknowns whose M-step has a closed form."""
    stages: list[str]
    """The functions that make those updates."""
    is_fused: bool
    """One function makes a whole iteration, and never holds all rows' responsibilities for K components."""
    is_joint: bool
    has_bound: bool
    moments: list[str]
    """What the E-step gives."""
    is_smooth: bool
    has_gradient: bool
    has_hessian: bool
    has_constant: bool
    constraints: list[str]
    posteriors: dict[str, str]
    """The distribution of each variable that was integrated out."""

    @property
    def is_closed(self) -> bool:
        return bool(self.estimated) and len(self.updated) == len(self.estimated)

    @property
    def iterated(self) -> str:
        """The function that a fit calls most."""
        return "step" if self.is_fused else "hessian" if self.has_hessian else "e_step"


class Program:
    def __init__(self, model: Model, key: object) -> None:
        """`key` determines the model."""
        self.model, self._key = model, key
        self._lock = RLock()
        self._functions: dict[tuple[Any, ...], Function] = {}
        self._remembered: dict[object, Any] = {}
        self.spent = defaultdict[tuple[tuple[str, ...], Sizes], float](float)
        """By the sparse arguments and the sizes, the seconds that iterations have taken in NumPy."""

    @cached_property
    def algorithm(self) -> "Algorithm":
        from derive.rules.fitting.algorithm import Algorithm

        return Algorithm(self.model)

    @cached_property
    def outline(self) -> Outline:
        return Outline(**self.remember("outline", lambda: asdict(_outline(self.algorithm))))

    @cached_property
    def estimated(self) -> tuple[Symbol, ...]:
        return tuple(each for each in self.model.hypotheses.symbols if each.name in self.outline.estimated)

    def remember(self, what: object, compute: Callable[[], Any]) -> Any:
        with self._lock:
            if what not in self._remembered:
                self._remembered[what] = remembered((self._key, what), compute)
            return self._remembered[what]

    def function(self, name: str, sparse: tuple[str, ...] = (), sizes: Sizes | None = None) -> Function:
        """Takes all values, and gives its outputs in order. With `sizes` it is compiled by Numba for those."""
        key = (name, sparse, sizes)
        if key not in self._functions:
            self._functions[key] = _callable(name, **self.remember(key, lambda: self._generate(*key)))
        return self._functions[key]

    def price(self, name: str, sparse: tuple[str, ...], sizes: Sizes) -> float:
        """The seconds that it would take to have this function compiled."""
        if (key := (name, sparse, sizes)) in self._functions:
            return 0.0
        return SECONDS_TO_LOAD if is_remembered((self._key, key)) else SECONDS_TO_COMPILE

    def definition(
        self, name: str, sparse: tuple[str, ...] = (), sizes: Mapping[str, int] | None = None
    ) -> tuple[Definition, list[str]]:
        """And the names of its outputs' symbols."""
        with self._lock:
            quantities = self.algorithm.function(name)
        fixed = {size: sizes[size.name] for size in self.model.sizes if sizes and size.name in sizes}
        parameters = [each for each in self._parameters(quantities) if each not in fixed]
        outputs = [Output(_output_name(name, each), each.expr, each.indices, each.sizes) for each in quantities]
        used = {symbol for each in parameters for symbol in each.free}
        rows = self.model.rows if self.model.rows in used else None
        stored = [each for each in parameters if each.name in sparse]
        definition = Definition(name, parameters, outputs, self.algorithm.hypotheses, rows, fixed, stored)
        return definition, [each.symbol.name for each in quantities]

    def _generate(self, name: str, sparse: tuple[str, ...], sizes: Sizes | None) -> dict[str, Any]:
        definition, outputs = self.definition(name, sparse, dict(sizes or ()))
        source = write_module([definition], "numpy" if sizes is None else "numba")
        return {"source": source, "arguments": [each.name for each in definition.parameters], "outputs": outputs}

    def _parameters(self, quantities: tuple[Quantity, ...]) -> list[Symbol]:
        """Data first. A size is among them only if no shape shows it."""
        free = {symbol for each in quantities for symbol in each.expr.free.difference(each.indices)}
        free |= {symbol for each in quantities for size in each.sizes for symbol in size.free}
        free -= {size for symbol in free for size in dimensions(symbol)}
        order = {symbol: place for place, symbol in enumerate(self.model.known)}
        return sorted(free, key=lambda each: (order.get(each, len(order)), each in self.estimated, each.name))


def _output_name(function: str, quantity: Quantity) -> str:
    name = plain_name(quantity.symbol.name)
    if name in ("objective", "bound") or name.startswith("hessian"):
        return name
    is_update = function == "step" or function.startswith("m_step")
    return ("new_" if is_update else "d_" if function in ("gradient", "hessian", "bound") else "") + name


def _callable(name: str, source: str, arguments: list[str], outputs: list[str]) -> Function:
    generated = getattr(load(source), identifier(name))

    def call(values: Mapping[str, Any]) -> Values:
        results = generated(*[values[each] for each in arguments])
        return dict(zip(outputs, results if len(outputs) > 1 else (results,), strict=True))

    return call


def _outline(algorithm: "Algorithm") -> Outline:
    from derive.printer import latex
    from derive.tree.nodes import ZERO

    likelihood = algorithm.likelihood
    return Outline(
        likelihood.hidden,
        [each.name for each in algorithm.estimated],
        [each.symbol.name for each in algorithm.updates.quantities],
        list(algorithm.stages),
        algorithm.is_fused,
        algorithm.updates.is_joint(algorithm.estimated),
        likelihood.bound is not None,
        [each.quantity.symbol.name for each in algorithm.moments],
        algorithm.is_smooth,
        algorithm.has_gradient,
        algorithm.has_hessian,
        likelihood.constant != ZERO,
        [latex(each) for each in algorithm.constraints],
        {draw.symbol.name: found.posterior.name for draw, found in likelihood.posteriors.items() if found.posterior},
    )
