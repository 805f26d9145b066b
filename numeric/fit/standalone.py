"""A model's algorithm as one module that needs NumPy and SciPy only."""

import inspect

from numeric.codegen import write_module
from numeric.codegen.names import Names
from numeric.fit import charts
from numeric.fit.charts import Block, Entries
from numeric.fit.task import Task

_HEAD = '''

def fit({arguments}, iterations=10_000, tolerance=1e-10):
    """{summary}

    Give the data, and starting values for: {unknowns}.
    Returns the estimates by name, and the log-likelihood there (plus the log prior, if there is one).
    """
'''
_BY_STEPS = """\
    previous = -np.inf
    for remaining in reversed(range(iterations + 1)):
        estimates = dict({estimates})
{calls}
        if not np.isfinite(reached):
            raise ArithmeticError("the likelihood is not finite: a component has collapsed, or the start is impossible")
        if reached - previous < tolerance or not remaining:
            return estimates, reached{constant}
        previous = reached
"""
_BY_SEARCH = """\
    from scipy.optimize import minimize

    chart = Chart({{{blocks}}})

    def loss(coordinates):
        ({unknowns},) = chart.values(coordinates).values()
        {evaluation}

    begin = chart.coordinates({{name: np.asarray(value, float) for name, value in dict({estimates}).items()}})
    found = minimize(loss, begin, {method}, tol=tolerance, options={{"maxiter": iterations}})
    return chart.values(found.x), -found.fun{constant}
"""
_WITH_GRADIENT = """reached, *slopes = gradient({})
        return -reached, -chart.pull(coordinates, dict(zip(chart.blocks, slopes)))"""


def standalone(task: Task, has_limits: bool) -> str:
    """The derived functions, and `fit`, a plain loop around them: one start, and no acceleration."""
    outline = task.outline
    if outline.is_closed:
        main = ["step"] if outline.is_fused else ["e_step" if outline.moments else "objective", *outline.stages]
    else:
        main = ["gradient" if outline.is_smooth and outline.estimated else "objective"]
    optional = {
        "flags": has_limits and any(each.flag for each in task.model.observations),
        "constant": outline.has_constant,
        "e_step": bool(outline.moments),
        "hessian": bool(outline.estimated) and outline.has_hessian,
        "posterior": len(outline.posteriors) == 1,
    }
    wanted = dict.fromkeys([*main, *(name for name, applies in optional.items() if applies)])
    definitions = {name: task.program.definition(name, task.sparse) for name in wanted}
    source = write_module([definition for definition, _ in definitions.values()])
    if not outline.estimated:
        return source

    called = [name for name in ("flags", "constant") if optional[name]] + main
    inputs = {name: [each.name for each in definitions[name][0].parameters] for name in called}
    made = [*outline.estimated, *(each for name in called for each in definitions[name][1])]
    data = [each for each in dict.fromkeys(each for name in called for each in inputs[name]) if each not in made]
    names = Names((*definitions, "iterations", "tolerance", "previous", "reached", "estimates", "chart", "slopes"))
    spelt = {name: names.new(name) for name in dict.fromkeys((*data, *made))} | {"objective": "reached"}

    def listed(symbols: list[str]) -> str:
        return ", ".join(spelt[name] for name in symbols)

    def assignment(function: str) -> str:
        return f"{listed(definitions[function][1])} = {function}({listed(inputs[function])})"

    fields = {
        "unknowns": listed(outline.estimated),
        "estimates": ", ".join(f"{spelt[name]}={spelt[name]}" for name in outline.estimated),
        "constant": f" + constant({listed(inputs['constant'])})" if outline.has_constant else "",
    }
    summary = "Repeats the derived updates." if outline.is_closed else "Maximises the derived objective numerically."
    text = _HEAD.format(arguments=listed([*data, *outline.estimated]), summary=summary, **fields)
    text += f"    {assignment('flags')}\n" if optional["flags"] else ""
    if outline.is_closed:
        return (
            source + text + _BY_STEPS.format(calls="\n".join(f"        {assignment(each)}" for each in main), **fields)
        )
    blocks = ", ".join(f'"{spelt[name]}": {_written(block, spelt[name])}' for name, block in task.chart.blocks.items())
    evaluation = (_WITH_GRADIENT if outline.is_smooth else "return -objective({})").format(listed(inputs[main[0]]))
    method = "jac=True" if outline.is_smooth else 'method="Nelder-Mead"'
    return (
        _with_charts(source) + text + _BY_SEARCH.format(blocks=blocks, evaluation=evaluation, method=method, **fields)
    )


def _written(block: Block, name: str) -> str:
    bounds = f", {block.lower!r}, {block.upper!r}" if isinstance(block, Entries) else ""
    return f"{type(block).__name__}(np.shape({name}){bounds})"


def _with_charts(source: str) -> str:
    """Their imports go above the module's own, and the rest below its functions."""
    imports, _, rest = inspect.getsource(charts).split('"""\n', 1)[1].partition("import numpy as np\n")
    return source.replace("\nimport numpy as np\n", f"{imports}import numpy as np\n", 1) + "\n" + rest
