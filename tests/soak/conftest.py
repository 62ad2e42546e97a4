"""Long runs. Their files are not named test_*, so pytest runs them only when they are named."""

from tests.integration.conftest import _compiled_kernel, stack, table_path  # noqa: F401
