import warnings

import pytest


@pytest.fixture(autouse=True)
def warnings_are_errors():
    """Overflow and NaN are ordinary values to the model, so it must not warn of them."""
    with warnings.catch_warnings():
        warnings.simplefilter("error", RuntimeWarning)
        yield
