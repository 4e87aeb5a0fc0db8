import pytest

from benchmarks import vectors


@pytest.fixture(scope="session")
def embed():
    """The real model. The first run on a machine downloads it to the user's cache."""
    return vectors.local_model()
