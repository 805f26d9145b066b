"""`pytest --derive docs/`. Without the option, nothing beyond this file is loaded."""

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--derive", action="store_true", help="check each step of the derivations in documents")


def pytest_configure(config: pytest.Config) -> None:
    if config.getoption("--derive"):
        config.pluginmanager.import_plugin("proofs.pytest_documents")
