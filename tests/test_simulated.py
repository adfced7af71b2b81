"""Whole recordings of real programs, against the simulator's truth."""
import csv
import gzip
import json

import pytest

from support import MANY_JOBS, assert_loads_in_perfetto, assert_same, perfetto_sql
from support.simulated import score

FOR_SCORING = ["--weight=instructions", "--no-demangle", "--group-by=none", "-o", "folded:-"]

# Truth


def check(perfreel, workload, name, least_score, *score_options, overflows=False):
    recording = workload(name)
    truth = json.loads(recording.with_suffix(".data.totals").read_text())
    summary = perfreel.summary(recording)
    for key in ["threads", "instructions", "calls", "returns"]:
        assert summary[key] == truth[key], key
    assert (truth["overflows"] > 0) == overflows
    assert summary["gaps"] == {"overflow": truth["overflows"], "lost": 0, "missing_code": 0, "mismatch": 0}
    assert summary["clamped_times"] == 0
    folded = perfreel(recording, *FOR_SCORING).stdout
    assert score(recording, folded, *score_options) >= least_score


@pytest.mark.parametrize("name", ["ls", "ls-per-thread", "ls-cyc", "ls-noretcomp", "ls-deferred"])
def test_plain_calls(perfreel, workload, name):
    check(perfreel, workload, name, 99.9)


def test_exceptions_jumps_and_signals(perfreel, workload):
    check(perfreel, workload, "detours", 99.95)


def test_retpolines(perfreel, workload):
    check(perfreel, workload, "retpoline", 99.95)


def test_fibers(perfreel, workload):
    check(perfreel, workload, "fibers", 99.95)


def test_processes_at_the_same_addresses(perfreel, workload):
    check(perfreel, workload, "mixed", 99.95)


def test_start_in_mid_stack(perfreel, workload):
    check(perfreel, workload, "detours-attached", 99.8, "--partial")


def test_overflows(perfreel, workload):
    check(perfreel, workload, "detours-overflow", 99, "--truncated", overflows=True)


def test_guessed_calls_are_not_counted(perfreel, workload):
    rows = csv.DictReader(perfreel(workload("detours-overflow"), "-ocsv:-").stdout.splitlines())
    assert next(int(row["min_ns"]) for row in rows if row["function"] == "work") > 0


def test_time_follows_the_cycle_counts(perfreel, workload):
    folded = perfreel(workload("ls-cyc"), "--no-demangle", "--group-by=none", "-o", "folded:-").stdout
    assert score(workload("ls-cyc"), folded, "--time") > 85


# Timelines


def test_same_bytes_at_any_number_of_jobs(perfreel, tmp_path, workload):
    names = ["t.pftrace", "t.json", "t.folded", "summary.json", "t.pftrace.gz"]
    for recording in map(workload, ["mixed", "detours-overflow", "detours-attached", "fibers"]):
        results = []
        for jobs in [1, 5, MANY_JOBS]:
            perfreel(recording, f"-j{jobs}", *(f"-o{name}" for name in names))
            results.append([(tmp_path / name).read_bytes() for name in names])
        assert [name for name, *versions in zip(names, *results) if len(set(versions)) > 1] == [], recording
        assert gzip.decompress(results[0][-1]) == results[0][0]


@pytest.mark.parametrize("options", [["--weight=time"], ["--weight=instructions"], ["--weight=calls"],
                                     ["--weight=wall"], ["--function=main"], ["--hide=_dl_*"], ["--inline"]])
def test_same_costs_when_they_are_added_in_parallel(perfreel, workload, options):
    for recording in map(workload, ["mixed", "detours-overflow", "retpoline", "fibers"]):
        one, many = (perfreel(recording, f"-j{jobs}", *options, "-ocsv:-").stdout for jobs in [1, MANY_JOBS])
        assert_same(many.splitlines(), one.splitlines())


def test_perfetto_sees_one_tree_in_both_formats(perfreel, tmp_path, workload):
    perfreel(workload("detours-overflow"), "-ot.pftrace.gz", "-ot.json", "-osummary.json")
    trees = []
    for name in ["t.pftrace.gz", "t.json"]:
        assert_loads_in_perfetto(tmp_path / name)
        trees.append(
            perfetto_sql(
                tmp_path / name, """
                select pid, process.name, tid, thread.name, depth, slice.name, ts - (select min(ts) from slice), dur
                from slice join thread_track on track_id = thread_track.id join thread using (utid)
                join process using (upid) order by tid, slice.id"""))
    assert trees[0] == trees[1]
    assert len(trees[0]) == json.loads((tmp_path / "summary.json").read_text())["slices"]
    assert {(row[1], row[3]) for row in trees[0]} == {("detours", "detours")}


def test_timeline_has_the_stacks_of_folded(perfreel, workload):
    for recording in map(workload, ["detours-overflow", "fibers"]):
        self_times, path = {}, {}
        for piece in perfreel.slices(recording):
            stack = path[piece.tid] = path.get(piece.tid, [])[:piece.depth] + [piece.name]
            for frames, sign in [(stack, 1), (stack[:-1], -1)]:
                key = ";".join(frames)
                self_times[key] = self_times.get(key, 0) + sign * (piece.end - piece.start)
        expected = {stack: time for stack, time in self_times.items()
                    if stack and time and not stack.endswith("[suspended]")}
        assert perfreel.folded(recording, "--group-by=none") == expected
