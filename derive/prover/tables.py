"""All rules and provers, gathered from their packages."""

import importlib

from derive.prover import calculus

_PACKAGES = [calculus]
for _name in ("probability", "optimisation", "inequalities"):
    try:
        _module = importlib.import_module(f"derive.rules.{_name}")
        _module.RULES, _module.PROVERS
        _PACKAGES.append(_module)
    except (ModuleNotFoundError, AttributeError):
        pass
RULES = {node: rule for package in _PACKAGES for node, rule in package.RULES.items()}
PROVERS = {
    kind: tuple(p for each in _PACKAGES for p in each.PROVERS.get(kind, ()))
    for package in _PACKAGES
    for kind in package.PROVERS
}
