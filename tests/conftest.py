import pytest

from planted import plant_all


@pytest.fixture(scope="session")
def planted_rtl(tmp_path_factory):
    return plant_all(tmp_path_factory.mktemp("planted"))
