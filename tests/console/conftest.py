import pytest
from django.test.testcases import LiveServerThread


@pytest.fixture
def address(stores):
    """Django's own test server has a thread for each of a browser's idle connections."""
    server = LiveServerThread("127.0.0.1", static_handler=lambda application: application)
    server.daemon = True
    server.start()
    server.is_ready.wait()
    yield f"http://127.0.0.1:{server.port}"
    server.terminate()
