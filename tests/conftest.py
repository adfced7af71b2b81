"""The fixtures that any test can ask for, and the suite's options."""
import fcntl
import pathlib
import shutil

import pytest

import support
from support import answers, compilers, recorded, simulated
from support.scenario import Scenario


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail a test that is skipped for want of a tool")
    parser.addoption("--recordings", type=pathlib.Path, metavar="FOLDER",
                     help="keep the costly recordings there, and use those of an earlier run")


def pytest_make_parametrize_id(val):
    text = "-".join(map(str, val)) if isinstance(val, (list, tuple)) else str(val)
    return None if " at 0x" in text else text[:40].encode("unicode_escape").decode()  # an address differs by worker


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    report = (yield).get_result()
    if report.skipped and item.config.getoption("--no-skips") and "Skipped: needs " in str(report.longrepr):
        report.outcome, report.longrepr = "failed", report.longrepr[2]


@pytest.fixture
def perfreel(tmp_path):
    return support.Perfreel(tmp_path)


@pytest.fixture
def scenario(perfreel):
    return Scenario(perfreel)


@pytest.fixture(scope="session")
def once(request, tmp_path_factory):
    """once(make, *arguments) is a folder that make(folder, *arguments) has filled. All workers share it, read-only."""
    own = tmp_path_factory.getbasetemp()
    top = request.config.getoption("--recordings") or (own.parent if hasattr(request.config, "workerinput") else own)

    def filled(make, *arguments):
        folder = top.resolve() / "-".join([make.__module__, make.__name__, *map(str, arguments)]).replace("/", "_")
        top.mkdir(parents=True, exist_ok=True)
        with open(f"{folder}.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not (folder / ".complete").exists():
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir()
                make(folder, *arguments)
                (folder / ".complete").touch()
        return folder
    return filled


@pytest.fixture(scope="session")
def workload(once):
    """workload("ls") is the path of one of the small recordings of tests/ptsim/make-workloads."""
    return lambda name: once(simulated.make_workloads) / f"{name}.data"


@pytest.fixture(scope="session")
def odd_names(once):
    """The path of a trace whose functions have names that need quoting."""
    return once(answers.make_odd_names) / "odd.data"


@pytest.fixture(scope="session")
def lopsided(once):
    """lopsided(shape, linker) is a trace of tests/compilers/lopsided.c, and the file that has the hot code."""
    def built(shape="pie", linker="bfd"):
        folder = once(compilers.make_lopsided, shape, linker)
        return folder / "pt.data", folder / ("liblopsided.so" if shape == "shared" else "lopsided")
    return built


@pytest.fixture(scope="session")
def spinner(once):
    """The folder of the program `spinner`."""
    return once(recorded.make_spinner)


@pytest.fixture
def perf_record(tmp_path, spinner):
    """perf_record(*options) writes the test's perf.data with the real perf, by default of the spinner."""
    def record(*options, command=None):
        return recorded.record(tmp_path, *options, command=command or [spinner / "spinner", "60"])
    return record
