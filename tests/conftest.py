import os

import pytest

from planted import plant_all


@pytest.fixture(scope="session")
def planted_rtl(tmp_path_factory):
    return plant_all(tmp_path_factory.mktemp("planted"))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """Under .ci/run, which installs every tool, a test that is skipped has failed."""
    report = yield
    if report.skipped and os.environ.get("CONVDV_TESTS_MUST_RUN"):
        report.outcome = "failed"
    return report
