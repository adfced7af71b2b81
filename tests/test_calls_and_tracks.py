"""The output calls, the tracks of fibers, and times that count from the end."""
import collections
import os
import re

import pytest

from support import TESTS, assert_loads_in_perfetto, perfetto_sql, require, run
from support.answers import rows_of, with_stacks
from support.recorded import make_spinner, record
from support.simulated import PTSIM

UNITS = {"ns": 1, "us": 10**3, "ms": 10**6, "s": 10**9}


def parse_calls(text):
    """Each slice as its thread, depth, name without parentheses, start and rounded duration."""
    slices, stacks = [], collections.defaultdict(list)
    for line in text.splitlines()[1:]:
        seconds, figure, unit, thread, indent, rest = re.fullmatch(
            r"([\d.]+) +(?:([\d.]+) ([nmu]?s) +)?((?:fiber )?\d+) \| ( *)(.*)", line).groups()
        if rest.startswith("/*"):
            continue
        if not rest.startswith("}"):
            name = re.sub(r"(\(\))?( \{|;)( /\*.*)?$", "", rest)
            slices.append([thread, len(indent) // 2, name, int(seconds.replace(".", ""))])
            stacks[thread].append(slices[-1])
        if figure:
            stacks[thread].pop().append(float(figure) * UNITS[unit])
    assert not any(stacks.values())
    return slices


@pytest.mark.parametrize("options", [["--function=malloc"], ["--min-duration=1us", "--max-depth=12"],
                                     ["--max-slices=500", "--hide=libc*"], ["--time=-20us,"]])
def test_calls_are_the_slices_of_the_timeline(perfreel, workload, options):
    recording = workload("detours")
    start = perfreel.summary(recording)["start_ns"]
    got = sorted(parse_calls(perfreel(recording, *options, "-ocalls:-").stdout), key=lambda call: call[0])
    expected = sorted(perfreel.slices(recording, *options), key=lambda piece: piece.tid)
    assert [call[:4] for call in got] == [
        [str(piece.tid), piece.depth, piece.name.removesuffix("()"), start + piece.start] for piece in expected]
    assert all(abs(call[4] - (piece.end - piece.start)) <= call[4] / 100 for call, piece in zip(got, expected))


def test_slowest_calls_keep_their_true_times_in_text(perfreel, workload):
    options = [workload("detours"), "--function=round_of_detours", "-ocalls:-"]
    every = [call for call in parse_calls(perfreel(*options).stdout) if call[2] == "round_of_detours"]
    slowest = [call for call in parse_calls(perfreel(*options, "--slowest=2").stdout) if call[2] == "round_of_detours"]
    # The text rounds durations, so other calls may seem as long.
    assert {(call[0], *call[3:]) for call in slowest} <= {(call[0], *call[3:]) for call in every}
    assert [call[4] for call in slowest] == sorted((call[4] for call in every), reverse=True)[:2]


def test_calls_are_the_same_at_any_jobs_and_no_recording(perfreel, tmp_path, workload):
    perfreel(workload("detours"), "-j1", "-ocalls:calls.txt")
    first = (tmp_path / "calls.txt").read_bytes()
    perfreel(workload("detours"), "-j4", "-ocalls:calls.txt")
    assert (tmp_path / "calls.txt").read_bytes() == first


def test_time_counts_back_from_the_end(perfreel, tmp_path, workload):
    (tmp_path / "text").write_text("".join(f"app 7/7 10.00{i}000: 1 cycles:\n\t10 f{i}+0x1 (/app)\n\n"
                                           for i in range(5)))
    assert set(perfreel.folded("text", "--time=-2ms,-1ms")) == {"app;f2", "app;f3"}
    assert [perfreel.summary("text")[key] for key in ["start_ns", "end_ns"]] == [10 * 10**9, 10_004_000_000]
    assert "ends before it begins" in perfreel("text", "--time=-1ms,-2ms", status=2).stderr

    recording = workload("mixed")
    summary = perfreel.summary(recording)
    length = summary["end_ns"] - summary["start_ns"]
    assert length == max(piece.start for piece in perfreel.slices(recording, "--time=-30us,"))
    assert perfreel.folded(recording, "--time=-30us,") == perfreel.folded(recording, f"--time=+{length - 30000}ns,")


def test_sampled_timeline_opens_at_its_start(perfreel, tmp_path, once):
    """Perfetto's viewer moves the left edge to the first ftrace event."""
    record(tmp_path, command=[once(make_spinner) / "spinner", "20"])
    perfreel("-ot.pftrace")
    assert not perfetto_sql(tmp_path / "t.pftrace",
                            "select ts from slice where ts < (select min(ts) from ftrace_event)")


def test_threads_without_a_selected_call_stay_in_their_process(perfreel, tmp_path, workload):
    perfreel(workload("detours"), "--function=dl_main", "-ot.pftrace")
    assert perfetto_sql(tmp_path / "t.pftrace", """select distinct pid from sched join thread using (utid)
        left join process using (upid) where tid between 4000 and 4999""") == [["4000"]]


def test_each_fiber_has_a_track_on_which_calls_are_whole(perfreel, tmp_path, workload):
    recording = workload("fibers")
    slices, table = perfreel.slices(recording), rows_of(perfreel(recording, "-ocsv:-").stdout)
    assert len({piece.tid for piece in slices}) == 4
    for name in ["main", "reader", "writer", "ticker", "read_line", "yield", "resume"]:
        lengths = [piece.end - piece.start for piece in slices if piece.name == name]
        assert (len(lengths), max(lengths)) == (table[name, "fibers"]["calls"], table[name, "fibers"]["max_ns"])
    perfreel(recording, "-ot.pftrace")
    assert_loads_in_perfetto(tmp_path / "t.pftrace")
    assert perfetto_sql(tmp_path / "t.pftrace", "select name from thread where name glob 'fiber*' order by tid") == [
        ["fibers"], ["fiber 1: reader"], ["fiber 2: writer"], ["fiber 3: ticker"]]


@pytest.mark.parametrize("option",
                         ["--time=+400us,+450us", "--time=+433us,", "--max-slices=300", "--function=read_line"])
def test_fibers_stay_apart_under_selection(perfreel, workload, option):
    roots = collections.defaultdict(set)
    for piece, stack in with_stacks(perfreel.slices(workload("fibers"), option)):
        roots[piece.tid].add(stack[0])
    assert roots and all(len(names) == 1 and (tid == 4000) == ("_start" in names) for tid, names in roots.items())


def test_many_fibers_share_tracks(perfreel, tmp_path):
    require("cc", "qemu-x86_64")
    run("cc", "-O1", "-xc", "-", "-o", tmp_path / "many", input="""#include <ucontext.h>
        static ucontext_t scheduler, fiber; static char stack[1 << 16]; static volatile int sink;
        static void body(void) { swapcontext(&fiber, &scheduler); sink++; }
        int main(void) {
            for (int i = 0; i < 400; i++) {
                getcontext(&fiber), fiber.uc_stack = (stack_t){stack, 0, 1 << 16}, fiber.uc_link = &scheduler;
                makecontext(&fiber, body, 0), swapcontext(&scheduler, &fiber), swapcontext(&scheduler, &fiber);
            }
        }""")
    run(PTSIM / "ptsim", "run", tmp_path / "run", tmp_path / "many")
    run(PTSIM / "ptsim", "replay", "-o", tmp_path / "perf.data", tmp_path / "run")
    bodies = [piece for piece in perfreel.slices() if piece.name == "body"]
    assert (len(bodies), len({piece.tid for piece in bodies})) == (400, 257)


def test_goroutine_is_one_slice_across_threads(perfreel, tmp_path):
    require("go", "qemu-x86_64")
    run("go", "build", "-o", tmp_path / "pipeline", TESTS / "programs/pipeline.go")
    run(PTSIM / "ptsim", "run", tmp_path / "run", tmp_path / "pipeline",
        env=os.environ | {"GOMAXPROCS": "4", "GODEBUG": "asyncpreemptoff=1"})
    run(PTSIM / "ptsim", "replay", "--keep-order", "--cpus=4", "-o", tmp_path / "perf.data", tmp_path / "run")
    slices = perfreel.slices()
    for name in ["main.producer", "main.consumer"]:
        (call,) = [piece for piece in slices if piece.name == name]
        assert sum(piece.name == "main.work" and piece.tid == call.tid for piece in slices) == 300
