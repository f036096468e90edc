import pytest

from convdv_golden import use_additions
from planted import plant_all


@pytest.fixture(scope="session")
def planted_rtl(tmp_path_factory):
    return plant_all(tmp_path_factory.mktemp("planted"))


@pytest.fixture(autouse=True)
def no_additions():
    """A device that a test loads would otherwise add its options to the jobs of the next."""
    yield
    use_additions(None)
