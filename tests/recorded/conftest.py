import pytest

pytest.register_assert_rewrite("tests.recorded.scenarios")
