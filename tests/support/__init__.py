"""What all tests share: running perfreel and other tools, and reading what they write."""
import collections
import json
import os
import pathlib
import platform
import shutil
import subprocess
import tempfile

import pytest

TESTS = pathlib.Path(__file__).resolve().parent.parent
TOP = TESTS.parent
TESTDATA = TOP / "testdata"
BUILD = pathlib.Path(os.environ.get("BUILD", TOP / ".build")).resolve()
PERFREEL = BUILD / "perfreel"
MANY_JOBS = 9  # enough to match calls and add up costs in parallel
PERFETTO = pathlib.Path(os.environ.get("PERFETTO_DIR", f"{tempfile.gettempdir()}/perfetto-viewers"))

Slice = collections.namedtuple("Slice", "pid tid depth name start end program args")


def run(*command, **options):
    """Runs a tool that must succeed, and returns what it printed."""
    done = subprocess.run(list(map(str, command)), capture_output=True, errors="replace", **options)
    if done.returncode:
        raise AssertionError(f"{command} exited with {done.returncode}:\n{done.stdout}{done.stderr}")
    return done.stdout


def require(*tools):
    """Skips the test if a tool is missing. With --no-skips, a reason that begins with "needs" fails it."""
    for tool in tools:
        if not shutil.which(tool):
            pytest.skip(f"needs {tool}")


def require_built(macro):
    """Skips the test if perfreel was configured without an optional library, such as HAVE_LIBIPT."""
    if f"#define {macro} " not in (BUILD / "config.h").read_text():
        pytest.skip(f"built without {macro}")


def require_x86():
    """Skips a test that builds x86 programs, or traces them, on another machine."""
    if platform.machine() != "x86_64":
        pytest.skip("only on x86-64")


def assert_same(first, second):
    assert first == second


def parse_folded(text):
    return {stack: int(weight) for stack, weight in (line.rsplit(" ", 1) for line in text.splitlines())}


def slices_of(chrome):
    """The slices of a parsed Chrome timeline, in order of entry. It must be properly nested."""
    slices, stacks, times = [], collections.defaultdict(list), {}
    for event in chrome["traceEvents"]:
        if event["ph"] not in "BE":
            continue
        thread, time = (event["pid"], event["tid"]), round(event["ts"] * 1000)
        assert time >= times.get(thread, 0), f"time runs backwards at {event}"
        times[thread], stack = time, stacks[thread]
        if event["ph"] == "B":
            slices.append(Slice(*thread, len(stack), event["name"], time, None, event["cat"], event.get("args", {})))
            stack.append(len(slices) - 1)
        else:
            index = stack.pop()
            assert slices[index].name == event["name"], f"{event} ends {slices[index]}"
            slices[index] = slices[index]._replace(end=time, args=slices[index].args | event.get("args", {}))
    assert not any(stacks.values()), "a slice never ends"
    return slices


def perfetto_sql(trace, query):
    """The rows that Perfetto's own trace processor gives, as lists of strings."""
    require("node")
    if not (PERFETTO / "trace_processor.wasm").exists():
        pytest.skip("needs Perfetto: run tests/viewers/setup")
    return [row.split("|") for row in run("node", TESTS / "viewers/trace-sql.mjs", trace, query).splitlines()]


def assert_loads_in_perfetto(trace):
    faults = perfetto_sql(trace, """
        select name, value from stats where severity in ('error', 'data_loss') and value
        union all select name, value from stats where name = 'misplaced_end_event' and value
        union all select 'unclosed ' || name, ts from slice where dur < 0
        union all select 'empty', 0 where not exists (select 1 from slice)""")
    assert faults == []


class Perfreel:
    """Runs perfreel with `folder` as its working folder and its home."""

    def __init__(self, folder):
        self.folder = folder

    def __call__(self, *arguments, status=0, **options):
        """Returns the finished process, with its output as text. `status` is the one expected, or None for any."""
        environment = os.environ | {"HOME": str(self.folder), "ASAN_OPTIONS": "exitcode=99",
                                    "UBSAN_OPTIONS": "exitcode=99"} | options.pop("env", {})
        done = subprocess.run([PERFREEL, *map(str, arguments)], capture_output=True, env=environment, timeout=300,
                              **({"cwd": self.folder} | options))
        done.stdout, done.stderr = done.stdout.decode(errors="surrogateescape"), done.stderr.decode()
        if done.returncode != (status or 0) and "libipt" in done.stderr:
            require_built("HAVE_LIBIPT")
        assert status in (done.returncode, None), done.stderr
        return done

    def summary(self, *arguments):
        return json.loads(self(*arguments, "-o", "summary:-").stdout)

    def folded(self, *arguments):
        return parse_folded(self(*arguments, "-o", "folded:-").stdout)

    def chrome(self, *arguments):
        return json.loads(self(*arguments, "-o", "chrome:-").stdout)

    def slices(self, *arguments):
        return slices_of(self.chrome(*arguments))

    def warning_codes(self, *arguments):
        return [warning["code"] for warning in self.summary(*arguments)["warnings"]]
