from pathlib import Path

import pytest

MODELS = Path(__file__).parents[2] / "examples" / "models"


@pytest.fixture(autouse=True, scope="session")
def _own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def model():
    """The hypotheses of one of the example models."""
    return lambda name: (MODELS / f"{name}.txt").read_text().splitlines()
