import pytest

pytest.register_assert_rewrite("tests.console.demo", "tests.console.figures")
