"""The fixture that runs a test once for each target."""

import pytest

import minigrad as mg


@pytest.fixture(params=["minigrad", pytest.param("torch", marks=pytest.mark.peer)])
def target(request):
    mg.manual_seed(0)
    return request.param
