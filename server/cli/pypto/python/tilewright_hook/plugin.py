"""For pytest, under which a test's exception never reaches `sys.excepthook`. PYTEST_DONT_REWRITE"""
from typing import Any

from . import job


def pytest_exception_interact(call: Any) -> None:
    job.report_exception(call.excinfo.value)
