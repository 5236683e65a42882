"""Fixtures for tests of whole programs. They run against an installed copy, as a user would."""

import os
import tempfile
from pathlib import Path

import pytest
from harness import Workspace


@pytest.fixture
def work(tmp_path):
    """An empty folder to build and run in, with a folder for live files of its own."""
    with tempfile.TemporaryDirectory(dir="/dev/shm", prefix="scope-profiler-test-") as live:
        yield Workspace(tmp_path, Path(live))


@pytest.fixture(params=["gcc", "clang"])
def compiler(request):
    return request.param


@pytest.fixture(params=["perf", "timer"])
def engine(request):
    return request.param


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    """Under CI a test may not be skipped for a missing package."""
    report = (yield).get_result()
    if report.skipped and os.environ.get("CI") and "missing:" in str(report.longrepr):
        report.outcome = "failed"
