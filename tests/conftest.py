"""Fixtures for tests of whole programs. They run against an installed copy, as a user would."""

import os
import tempfile
from pathlib import Path

import pytest

# So that a failure in a helper shows its values too.
pytest.register_assert_rewrite("bindings", "daemons", "hdf5", "host", "model", "recordings")

from daemons import SERVICE, Stage  # noqa: E402
from harness import Workspace  # noqa: E402


def workspace(path):
    with tempfile.TemporaryDirectory(dir="/dev/shm", prefix="scope-profiler-test-") as live:
        yield Workspace(path, Path(live))


@pytest.fixture
def work(tmp_path):
    """An empty folder to build and run in, with a folder for live files of its own."""
    yield from workspace(tmp_path)


@pytest.fixture(scope="module")
def module_work(tmp_path_factory):
    """The same for a whole file of tests, to build a program once."""
    yield from workspace(tmp_path_factory.mktemp("module"))


@pytest.fixture(scope="session")
def service_program(tmp_path_factory):
    return Workspace(tmp_path_factory.mktemp("service"), Path()).build(SERVICE)


@pytest.fixture
def stage(work, service_program):
    """Starts daemons, and programs for them to watch."""
    with Stage(work, service_program) as made:
        yield made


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
