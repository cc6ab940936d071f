from tests.core.test_runs import table

__all__ = ["table"]
