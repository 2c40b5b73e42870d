import pytest

from robusttom.cli import app as robusttom_app
from robusttom.stories.corpus import PARTS


@pytest.fixture
def app():
    return robusttom_app


@pytest.fixture(scope="session")
def stories():
    return PARTS["counterfactual"].items("story", 40, seed=0)
