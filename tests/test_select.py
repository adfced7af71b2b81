"""Selection and thinning, against what the whole timeline implies."""
import collections
import json

import pytest

from support import TESTDATA, assert_loads_in_perfetto, parse_folded, perfetto_sql, slices_of
from support.answers import as_calls, rows_of, with_stacks


def places(slices):
    return sorted((piece.tid, piece.start, piece.end, stack) for piece, stack in with_stacks(slices))


def length(piece):
    return piece.end - piece.start


# Selection


def test_window_has_the_stacks_of_the_whole(perfreel, workload):
    for name in ["detours-attached"]:
        whole = places(perfreel.slices(workload(name)))
        last = max(place[2] for place in whole)
        for share in [0.3, 0.7, 0.8]:
            start, end = int(last * share), int(last * (share + 0.01))
            expected = sorted(
                (tid, max(a, start), min(b, end), stack) for tid, a, b, stack in whole if a <= end and b >= start)
            assert places(perfreel.slices(workload(name), f"--time=+{start}ns,+{end}ns")) == expected


def test_absolute_times_and_open_ends(perfreel, workload):
    recording = workload("fibers")
    start = int(perfreel.chrome(recording)["metadata"]["time_offset_ns"]) + 300000
    seconds = f"{start // 10**9}.{start % 10**9:09}"
    assert perfreel.folded(recording, f"--time={seconds},") == perfreel.folded(recording, "--time=+0.3ms,")
    halves = [collections.Counter(perfreel.folded(recording, f"--time={half}")) for half in [",+300us", "+300us,"]]
    assert all(halves) and halves[0] + halves[1] == perfreel.folded(recording)


def test_threads_processes_and_names(perfreel, workload):
    recording, options = workload("mixed"), ["--function=*alloc", "--group-by=tid"]
    whole = perfreel.folded(recording, *options)
    groups = {stack.split(";")[0] for stack in whole}
    pid, tid = max(group for group in groups if group.startswith("detours-")).split("-")[1].split("/")
    for option, part in [(f"--tid={tid}", f"/{tid};"), (f"--pid={pid}", f"-{pid}/"), ("--comm=none,ls", "ls-")]:
        expected = {stack: weight for stack, weight in whole.items() if part in stack.split(";")[0] + ";"}
        assert 0 < len(expected) < len(whole)
        assert perfreel.folded(recording, *options, option) == expected
    assert perfreel.summary(recording, f"--pid={pid}")["threads"] == 3


def test_cpus_add_up(perfreel, workload):
    recording, options = workload("detours"), ["--weight=instructions"]
    parts = [collections.Counter(perfreel.folded(recording, *options, f"--cpu={cpus}")) for cpus in ["0", "1-7"]]
    assert all(parts) and parts[0] + parts[1] == perfreel.folded(recording, *options)
    assert sum(parts[0].values()) == perfreel.summary(recording, "--cpu=0")["instructions"]
    assert len(perfreel.slices(recording, "--cpu=0")) > 1000


def test_empty_selection_says_what_there_is(perfreel, tmp_path, workload):
    for option, hint in [("--pid=1", "fibers 4000"), ("--time=+1s,", "starts at"), ("--function=mian", "mean main?")]:
        assert hint in perfreel(workload("fibers"), option, status=1).stderr
    assert "knows no CPUs" in perfreel(workload("ls-per-thread"), "--cpu=0", status=1).stderr
    assert list(tmp_path.iterdir()) == []


# Focus


def test_function_keeps_the_weight_under_it_and_no_other(perfreel, workload):
    for weight in ["time", "instructions", "calls"]:
        whole = perfreel.folded(workload("detours"), f"--weight={weight}")
        expected = {stack: value for stack, value in whole.items() if {"rounds", "exit"} & set(stack.split(";"))}
        assert perfreel.folded(workload("detours"), f"--weight={weight}", "--function=rou*ds",
                               "--function=exit") == expected


def start_of(heading):
    return int(heading.args["window"].removeprefix("--time=").split(",")[0].replace(".", ""))


def test_slowest_are_whole_and_have_their_callers(perfreel, workload):
    slices, origin = perfreel.slices(workload("detours")), perfreel.summary(workload("detours"))["start_ns"]
    for name in ["round_of_detours", "descend"]:
        calls = [(call, stack) for call, stack in with_stacks(as_calls(slices)) if name == call.name not in stack[:-1]]
        shown = perfreel.slices(workload("detours"), f"--function={name}", "--slowest=3")
        headings = [piece for piece in shown if not piece.depth]
        by_start = {(call.tid, origin + call.start): call for call, _ in calls}
        slowest = [by_start[piece.args["tid"], start_of(piece)] for piece in headings]  # ties fall either way
        assert len(set(map(id, slowest))) == 3
        assert [(piece.args["rank"], length(piece)) for piece in headings] == list(
            enumerate(sorted((length(call) for call, _ in calls), reverse=True)[:3], 1))
        assert sum(map(length, headings)) > 0.9 * (headings[-1].end - headings[0].start)
        for heading, call in zip(headings, slowest):
            assert heading.name.startswith(f"#{heading.args['rank']}: ")
            expected = [(max(piece.start, call.start) - call.start, min(piece.end, call.end) - call.start, stack)
                        for piece, stack in with_stacks(slices)
                        if piece.tid == call.tid and piece.start < call.end and call.start < piece.end > piece.start]
            assert [(piece.start - heading.start, piece.end - heading.start, stack[1:])
                    for piece, stack in with_stacks(shown)
                    if piece.depth and stack[0] == heading.name and length(piece)] == expected


def test_equal_calls_do_not_add_to_the_slowest(perfreel, workload):
    row = rows_of(perfreel(workload("detours"), "--function=work", "--slowest=9000", "-ocsv:-").stdout)
    assert row["work", "detours"]["calls"] == 9000
    assert (row["main", "detours"]["self"], row["main", "detours"]["calls"]) == (0, 0)


def test_parameters_may_be_left_out(perfreel, workload):
    assert perfreel.folded(workload("detours"),
                           "--function=std::thread::join") == perfreel.folded(workload("detours"),
                                                                              "--function=_ZNSt6thread4joinEv")


# Thinning


def test_min_duration(perfreel, workload):
    whole = perfreel.slices(workload("detours-overflow"))
    for least in [50, 2000]:
        assert places(perfreel.slices(workload("detours-overflow"), f"--min-duration={least}ns")) == places(
            [piece for piece in whole if length(piece) >= least])


def test_max_slices_keeps_the_longest_despite_ties(perfreel, tmp_path, workload):
    recording = workload("fibers")
    whole = perfreel.slices(recording)
    lengths, all_places = sorted(map(length, whole), reverse=True), set(places(whole))
    for most in [1, 1000, len(whole) // 2, len(whole) - 50, len(whole) + 1]:
        done = perfreel(recording, f"--max-slices={most}", "-ochrome:-", "-osummary.json")
        kept = slices_of(json.loads(done.stdout))
        assert 0.99 * min(most, len(whole)) <= len(kept) <= most, (most, len(kept))
        assert sorted(map(length, kept), reverse=True) == lengths[:len(kept)]
        assert set(places(kept)) <= all_places
        summary = json.loads((tmp_path / "summary.json").read_text())
        assert (summary["slices"], summary["too_short_slices"]) == (len(kept), len(whole) - len(kept))
        assert (f"--min-duration={summary['min_duration_ns']}ns" in done.stderr) == (most < len(whole))


def test_aggregates_are_not_thinned_and_jobs_do_not_matter(perfreel, tmp_path, workload):
    names, results = ["t.pftrace", "t.folded", "t.csv", "t.svg", "t.pprof"], []
    for jobs in [1, 4]:
        perfreel(workload("detours"), "--max-slices=5000", f"-j{jobs}", *(f"-o{name}" for name in names))
        results.append([(tmp_path / name).read_bytes() for name in names])
    assert results[0] == results[1]
    assert parse_folded(results[0][1].decode()) == perfreel.folded(workload("detours"))
    assert_loads_in_perfetto(tmp_path / "t.pftrace")
    written = perfreel.summary(workload("detours"), "--max-slices=5000", "-ochrome:/dev/null")["slices"]
    assert perfetto_sql(tmp_path / "t.pftrace", "select count(*) from slice") == [[str(written)]]


def test_ties_fill_the_room(perfreel, tmp_path):
    """On stored bytes: a simulated recording differs with its path, and its last tie may not fit."""
    perfreel(TESTDATA / "demo/demo.data", "--symfs", TESTDATA / "demo", "--max-slices=5000", "-ot.pftrace")
    assert perfetto_sql(tmp_path / "t.pftrace", "select count(*) from slice") == [["5000"]]


def test_slice_counts(perfreel, workload):
    recording = workload("ls-cyc")
    totals = rows_of(perfreel(recording, "--weight=instructions", "-ocsv:-").stdout)
    kept = perfreel.slices(recording, "--slice-counts", "--min-duration=10us")
    counts = next(piece.args for piece in kept if piece.name == "__libc_start_main")
    assert counts["instructions"] == totals["__libc_start_main", "libc.so.6"]["total"]
    assert counts["ipc"] == pytest.approx(counts["instructions"] / counts["cycles"], abs=0.0005)
    assert "cycles" not in perfreel.slices(workload("fibers"), "--slice-counts")[0].args


# Samples: samples go through the same filters, but have no calls.


@pytest.fixture
def sampled_data(tmp_path):
    stacks = ["leaf left main", "leaf right main", "leaf right main", "main", "right main"]
    (tmp_path / "perf.data").write_text("".join(f"app 7/7 10.00{i}000: 100 cycles:\n" +
                                                "".join(f"\t1000 {name}+0x1 (/opt/app)\n"
                                                        for name in stack.split()) + "\n"
                                                for i, stack in enumerate(stacks)))


def test_filters(perfreel, sampled_data):
    assert perfreel.folded("--function=right", "--slowest=1") == {"app;main;right;leaf": 200}
    assert perfreel.folded("--time=10.002,+3ms", "--weight=samples") == {"app;main;right;leaf": 1, "app;main": 1}
    assert [piece.name for piece in perfreel.slices("--min-duration=1.5ms")] == ["main", "right", "leaf"]


def test_table(perfreel, sampled_data):
    table = rows_of(perfreel("-ocsv:-").stdout)
    assert {name: (row["calls"], row["self"], row["total"]) for (name, _), row in table.items()
            } == {"leaf": (0, 300, 300), "main": (0, 100, 500), "right": (0, 100, 300), "left": (0, 0, 100)}
    assert "are: period, samples" in perfreel("--weight=calls", status=2).stderr
