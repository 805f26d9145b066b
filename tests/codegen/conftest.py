import pytest

from numeric.codegen import Definition, load, write_module


@pytest.fixture(autouse=True, scope="session")
def private_compile_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(params=["numpy", "numba", "jax", "torch"])
def target(request):
    pytest.importorskip(request.param)
    return request.param


@pytest.fixture(scope="session")
def unverified():
    """The function for a formula that was read, with these outputs."""

    def function(read, outputs, target="numpy", **options):
        source = write_module([Definition("f", read.parameters, outputs, read.hypotheses, **options)], target)
        (loaded := load(source).f).source = source
        return loaded

    return function
