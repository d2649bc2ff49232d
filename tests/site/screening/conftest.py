import pytest

from tests.site.screening.crowds import Crowd


@pytest.fixture
def crowd(arena):
    return Crowd(arena)
