"""Where threads wait and who wakes them: the weights wall, off-cpu and latency, and scheduling in timelines."""
import collections
import csv
import os
import re
import shlex
import struct
import subprocess

import pytest

import support
from support import examples, sched
from support.pt import encode
from support.sched import MS, PID

PERF = shlex.split(os.environ.get("PERF", "perf"))
T = 2**32 - 20 * MS  # so that the upper half of the time changes


def in_ms(weights):
    return {stack: round(weight / MS) for stack, weight in weights.items() if round(weight / MS)}


def sleeper(*events, has_records=True):
    """Works for 10 ms, sleeps for 800, works for 5, is preempted for 20, and works for 5."""
    recording = sched.Recording("cpu-clock", *events)
    recording.records.append(recording.comm("app", PID, T))
    recording.run(T, T + 10 * MS, "main serve work")
    for start, end, stack, state in [(10, 810, "main serve nap", sched.SLEEPING),
                                     (815, 835, "main serve work", sched.PREEMPTED)]:
        if "sched:sched_switch" in events:
            recording.switch(T + start * MS - 200, PID, 55, state, stack)
        if "context-switches" in events:
            recording.add_sample("context-switches", T + start * MS - 100, stack)
        if has_records:
            recording.wait(T + start * MS, T + end * MS, is_preempted=not state)
        recording.run(T + end * MS, T + (end + 5) * MS, "main serve work")
    recording.exit(T + 840 * MS)
    return recording


WAITS = {"app;main;serve;nap;[off-cpu]": 800, "app;main;serve;work;[off-cpu];[preempted]": 20}


@pytest.mark.parametrize("events", [
    ["context-switches"], ["sched:sched_switch"], ["sched:sched_switch", "context-switches"]])
def test_a_wait_belongs_to_the_stack_at_its_switch(perfreel, events):
    names = sleeper(*events).write(perfreel.folder)
    assert in_ms(perfreel.folded(names, "--weight=off-cpu")) == WAITS
    wall = perfreel.folded(names, "--weight=wall", "-o", "t.pftrace", "--min-duration=30ms")
    assert in_ms(wall) == WAITS | {"app;main;serve;work": 20}
    assert sum(wall.values()) == 840 * MS
    assert in_ms(perfreel.folded(names)) == {"app;main;serve;work": 20}
    assert [(piece.name, round((piece.end - piece.start) / MS)) for piece in perfreel.slices(names)] == [
        ("main", 839), ("serve", 839), ("work", 9), ("nap", 800), ("[off-cpu]", 800), ("work", 30), ("[off-cpu]", 20)]


def test_a_wait_without_a_stack_is_given_to_none(perfreel):
    names = sleeper().write(perfreel.folder)
    assert in_ms(perfreel.folded(names, "--weight=wall")) == {
        "app;main;serve;work": 20, "app;[no stack];[off-cpu]": 800, "app;[no stack];[off-cpu];[preempted]": 20}
    assert "context-switches" in perfreel(names, "--weight=off-cpu", "-o", "csv:/dev/null").stderr
    assert [(piece.depth, piece.name, piece.args.get("state"), "inferred" in piece.args)
            for piece in perfreel.slices(names)] == [
        (0, "main", None, False), (1, "serve", None, False), (2, "work", None, False),
        (2, "[off-cpu]", "sleeping", True), (2, "work", None, False), (3, "[off-cpu]", "preempted", True)]


def test_without_switch_records_waits_end_at_the_next_sample(perfreel):
    names = sleeper("context-switches", has_records=False).write(perfreel.folder)
    wall = perfreel.folded(names, "--weight=wall")
    assert wall["app;main;serve;nap;[off-cpu]"] == pytest.approx(800 * MS, abs=MS)
    assert "estimated_waits" in perfreel.warning_codes(names, "--weight=wall")


def test_selection_cuts_waits(perfreel):
    names = sleeper("context-switches").write(perfreel.folder)
    assert in_ms(perfreel.folded(names, "--weight=wall", "--time=+100ms,+300ms")) == {
        "app;main;serve;nap;[off-cpu]": 200}
    assert in_ms(perfreel.folded(names, "--weight=wall", "--function=nap")) == {"app;main;serve;nap;[off-cpu]": 800}
    parts = [perfreel.folded(names, "--weight=wall", f"--time={window}") for window in (",+812ms", "+812ms,")]
    assert sum(weight for part in parts for weight in part.values()) == 840 * MS


def test_a_thread_that_is_renamed_in_its_sleep(perfreel):
    recording = sleeper("context-switches")
    recording.records.append(recording.comm("later", PID, T + 110 * MS))
    names = recording.write(perfreel.folder)
    assert in_ms(perfreel.folded(names, "--weight=wall", "--comm=app")) == {
        "app;main;serve;work": 10, "app;main;serve;nap;[off-cpu]": 100}
    later = perfreel.folded(names, "--weight=wall", "--comm=later")
    assert sum(later.values()) == 730 * MS and later["later;main;serve;nap;[off-cpu]"] == 700 * MS
    assert later.items() <= perfreel.folded(names, "--weight=wall").items()


def test_a_gate_sees_a_longer_sleep(perfreel):
    names = sleeper("context-switches").write(perfreel.folder)
    perfreel(names, "--weight=off-cpu", "--time=,+400ms", "-o", "before.csv")
    perfreel(names, "--time=,+400ms", "--baseline=before.csv", "--max-regression=5")
    perfreel(names, "--time=,+10s", "--baseline=before.csv", "--max-regression=5", status=3)


@pytest.mark.parametrize("weight", ["wall", "off-cpu", "latency"])
def test_a_recording_without_switches_is_refused(perfreel, weight):
    recording = sched.Recording("cpu-clock")
    recording.run(T, T + 5 * MS, "main")
    names = recording.write(perfreel.folder)
    assert "--switch-events" in perfreel(names, f"--weight={weight}", "-o", "folded:-", status=2).stderr


def test_a_run_that_never_waited_has_a_wall_time(perfreel):
    recording = sched.Recording("cpu-clock")
    recording.flags = 1 << 26  # --switch-events
    recording.run(T, T + 5 * MS, "main")
    weights = perfreel.folded(recording.write(perfreel.folder), "--weight=wall")
    assert list(weights) == ["app;main"] and 4 * MS <= weights["app;main"] <= 5 * MS


def test_latency_divides_by_the_threads_that_ran(perfreel):
    recording = sched.Recording("cpu-clock")
    recording.run(T, T + 10 * MS, "main read")
    recording.fork(T + 10 * MS - 1, 101)
    recording.add(14, b"", T + 10 * MS, 101, cpu=1)
    for cpu, tid in enumerate([PID, 101]):
        recording.run(T + 10 * MS, T + 50 * MS, "main work", tid=tid, cpu=cpu)
        recording.exit(T + 50 * MS, tid)
    assert perfreel.folded(recording.write(perfreel.folder), "--weight=latency") == {
        "app;main;read": 10 * MS, "app;main;work": 40 * MS}


@pytest.mark.parametrize("is_in_raw_data", [False, True])
def test_perfs_own_off_cpu_samples(perfreel, is_in_raw_data):
    recording = sched.Recording("cpu-clock", "offcpu-time", has_raw=is_in_raw_data)

    def add(time, stack, period):
        raw = struct.pack("<iiQ", PID, PID, period) + recording.chain(stack) + bytes(12)
        if is_in_raw_data:
            recording.add_sample("offcpu-time", time, tid=0, raw=raw)
        else:
            recording.add_sample("offcpu-time", time, stack, period=period)
    recording.run(T, T + 10 * MS, "main work")
    add(T + 810 * MS, "main nap", 800 * MS)
    recording.run(T + 900 * MS, T + 910 * MS, "main work")
    add(2**64 - 2**32, "main read", 90 * MS)
    names = recording.write(perfreel.folder)
    assert in_ms(perfreel.folded(names, "--weight=wall")) == {
        "app;main;work": 20, "app;main;nap;[off-cpu]": 800, "app;main;read;[off-cpu]": 90}
    slices = perfreel.slices(names)
    assert [round((piece.end - piece.start) / MS) for piece in slices if piece.name == "nap"] == [800]
    assert max(piece.end for piece in slices) < 912 * MS


@pytest.mark.parametrize("switch, wake", [
    ("prev_comm=a b prev_pid=7 prev_prio=120 prev_state=D ==> next_comm=x pid=1 next_pid=8 next_prio=120",
     "comm=a b pid=7 prio=120 target_cpu=000"),
    ("a b:7 [120] D ==> x:1 [2]:8 [120]", "a b:7 [120] CPU:000")])
def test_text(perfreel, switch, wake):
    back = switch.replace("=7", "=9").replace(":7", ":9").replace("=8", "=7").replace(":8", ":7")
    (perfreel.folder / "t.txt").write_text(
        f"a b 7 [000] 1.000000: sched:sched_switch: {switch}\n\t10 nap+0x1 (/app)\n\t20 main+0x1 (/app)\n\n"
        f"x 8 [000] 1.300000: sched:sched_waking: {wake}\n\t30 post+0x1 (/x)\n\n"
        f"x 8 [000] 1.350000: sched:sched_switch: {back}\n\t30 post+0x1 (/x)\n\n")
    assert in_ms(perfreel.folded("t.txt", "--weight=off-cpu")) == {
        "a b;main;nap;[off-cpu]": 300, "a b;main;nap;[off-cpu];[runnable]": 50}


def test_text_without_exits_does_not_keep_threads_running(perfreel):
    lines = [f"app {tid} [000] {time:.6f}: {text}\n" for tid, time, text in [
        (7, 1.0, "PERF_RECORD_SWITCH IN"), (7, 1.001, "1000000 cpu-clock: 10 f (/app)"),
        (8, 2.0, "PERF_RECORD_SWITCH IN"), (8, 2.001, "1000000 cpu-clock: 20 g (/app)")]]
    (perfreel.folder / "t.txt").write_text("".join(lines))
    assert perfreel.folded("t.txt", "--weight=wall") == {"app;f": MS, "app;g": MS}


def test_text_without_exits_or_switch_records_does_not_keep_threads_waiting(perfreel):
    switch = "sched:sched_switch: prev_comm=app prev_pid={} prev_prio=120 prev_state=S ==> next_comm=x next_pid=1"
    (perfreel.folder / "t.txt").write_text("".join(
        f"app {tid} [000] {time}.000000: {switch.format(tid)}\n\t10 nap+0x1 (/app)\n\t20 main+0x1 (/app)\n\n"
        for tid, time in [(7, 1), (7, 2), (8, 5), (8, 9)]))
    assert in_ms(perfreel.folded("t.txt", "--weight=off-cpu")) == {"app;main;nap;[off-cpu]": 1000 + 4000}


def test_switches_that_were_counted_but_not_sampled(perfreel):
    recording = sleeper("context-switches")
    assert "unsampled_switches" not in perfreel.warning_codes(recording.write(perfreel.folder), "--weight=wall")
    recording.add_sample("context-switches", T + 839 * MS, "main nap", period=5)
    assert "unsampled_switches" in perfreel.warning_codes(recording.write(perfreel.folder), "--weight=wall")


def test_the_edges_of_a_recording_of_whole_cpus(perfreel):
    """101 is forked before the tracepoints are on, and 102 runs for less than a tick. PID goes on after its exit."""
    recording = sched.Recording("sched:sched_switch", "sched:sched_waking")
    recording.fork(T - 500 * MS, 101)
    recording.fork(T - 500 * MS, 102)
    recording.wake(T, PID, 101)
    recording.switch(T + 2 * MS, PID, 101, sched.PREEMPTED)
    recording.wake(T + 3 * MS, 101, 102)
    recording.switch(T + 3 * MS, 101, 102, sched.SLEEPING)
    recording.switch(T + 3 * MS, 102, PID, sched.UNINTERRUPTIBLE)
    recording.exit(T + 4 * MS)
    recording.switch(T + 5 * MS, PID, 0, sched.PREEMPTED)
    recording.switch(T + 6 * MS, 0, PID, sched.PREEMPTED)
    recording.wake(T + 8 * MS, -1, 102)  # perf no longer has the waker's id
    recording.switch(T + 9 * MS, PID, 0, sched.DEAD)
    names = recording.write(perfreel.folder)
    assert in_ms(perfreel.folded(names, "--weight=off-cpu", "--tid=101")) == {
        "app;[no stack];[off-cpu];[runnable]": 2, "app;[no stack];[off-cpu]": 6}
    assert perfreel.folded(names, "--weight=off-cpu", "--tid=102")["app;[no stack];[off-cpu];[runnable]"] == MS
    assert perfreel.folded(names, "--weight=off-cpu", "--cpu=0") == perfreel.folded(names, "--weight=off-cpu")
    perfreel(names, "-o", "t.pftrace")
    assert sorted(support.perfetto_sql(perfreel.folder / "t.pftrace", f"""
        select tid, (ts + dur - {T}) / {MS}, end_state from sched join thread using (utid) where tid between 100 and 102
        union all select woken.tid, waker.tid, 'woken' from thread_state join thread woken using (utid)
            join thread waker on waker.utid = waker_utid where woken.tid = 101""")) == [
        ["100", "2", "R+"], ["100", "5", "R+"], ["100", "9", "X"], ["101", "100", "woken"], ["101", "3", "S"],
        ["102", "3", "D"]]


def test_a_trace(perfreel, scenario):
    program = scenario.program("_start: call f\nf: syscall\n.on: call g\ng: syscall")
    recording = scenario.begin(program)
    recording.switch(120, PID, 0)
    recording.switch(190, 0, PID)
    recording.exit(300, PID)
    recording.trace(encode("sync:100,_start pgd tsc:200 pge:.on pgd", program))
    scenario.save(recording)
    time = perfreel.folded()
    assert perfreel.folded("--weight=wall") == time
    assert perfreel.folded("--weight=off-cpu") == {"program;_start;f;[syscall];[off-cpu]": 70}
    assert sum(perfreel.folded("--weight=latency").values()) == sum(time.values()) - 70


def test_perfetto_has_the_switches_and_wakers_of_whole_cpus(perfreel):
    recording, truth = sched.random_machine(600)
    perfreel(recording.write(perfreel.folder), "-o", "t.pftrace")
    rows = support.perfetto_sql(perfreel.folder / "t.pftrace", """
        select 'run', ts, ts + dur, cpu, tid from sched join thread using (utid) where dur > 0
        union all select 'wake', ts, 0, waker.tid, woken.tid from thread_state join thread woken using (utid)
            join thread waker on waker.utid = waker_utid
        union all select 'arrow', a.ts, 0, 0, 0 from flow join slice a on a.id = slice_out
        union all select name, value, 0, 0, 0 from stats where severity != 'info' and value""")
    found = collections.defaultdict(set)
    for kind, *numbers in rows:
        found[kind].add(tuple(map(int, numbers)))
    end = max(end for _, end, _, _ in truth.runs)
    assert {run for run in found.pop("run") if run[1] < end} == {run for run in truth.runs if run[1] < end}
    assert found.pop("wake") == {(time, 0, waker, woken) for time, waker, woken in truth.wakes}
    assert found.pop("arrow") == {(time, 0, 0, 0) for time, waker, _ in truth.wakes if waker}
    assert not found


def test_perfetto_has_samples_and_processes_but_no_idle_time(perfreel):
    recording = sleeper("sched:sched_switch")
    recording.fork(T + 2 * MS, 200, pid=200)
    recording.records.append(recording.comm("Web Content", 200, T + 3 * MS))
    recording.exit(T + 500 * MS, 200, pid=200)
    perfreel(recording.write(perfreel.folder), "-o", "t.pftrace")
    trace = perfreel.folder / "t.pftrace"
    support.assert_loads_in_perfetto(trace)
    assert support.perfetto_sql(trace, """
        select frame.name, count(*) from perf_sample join stack_profile_callsite site on site.id = callsite_id
            join stack_profile_frame frame on frame.id = frame_id group by 1
        union all select 'idle', count(*) from sched where utid = 0
        union all select state, (sum(dur) + 500000) / 1000000 from thread_state join thread using (utid)
            where tid = 100 and dur > 0 group by 1
        union all select parent.pid || '>' || child.name, child.end_ts - child.start_ts
            from process child join process parent on parent.upid = child.parent_upid where child.pid = 200""") == [
        ["work", "20"], ["idle", "0"], ["R+", "20"], ["Running", "20"], ["S", "800"],
        ["100>Web Content", str(498 * MS)]]


def test_waits_are_those_of_perf_sched_timehist(perfreel):
    support.require("perf")
    names = sched.random_machine(4000)[0].write(perfreel.folder)
    waited, delayed = collections.Counter(), collections.Counter()
    for time, tid, wait, delay in re.findall(r"^ *([\d.]+) \[\d+\] +app\[(\d+)\S* +([\d.]+) +([\d.]+)", support.run(
            *PERF, "sched", "timehist", "-i", perfreel.folder / "perf.data", "--no-call-graph"), re.MULTILINE):
        waited[tid] += float(wait) * MS
        delayed[tid] += float(delay) * MS
    assert len(waited) == 5
    ours = perfreel.folded(names, "--weight=off-cpu", "--group-by=tid")
    for tid in waited:
        own = {stack: weight for stack, weight in ours.items() if f"/{tid};" in stack}
        runnable, preempted = (sum(weight for stack, weight in own.items() if stack.endswith(cause))
                               for cause in ("[runnable]", "[preempted]"))
        assert sum(own.values()) == pytest.approx(waited[tid], rel=0.02)
        # Newer versions of perf also count the wait after a preemption as a delay.
        assert delayed[tid] in (pytest.approx(runnable, rel=0.02), pytest.approx(runnable + preempted, rel=0.02))


def test_a_real_program_agrees_with_its_own_clocks(perfreel):
    support.require("cc", "perf")
    support.run("cc", "-O0", "-pthread", "-Wl,-z,now", support.TESTS / "programs/waiting.c",
                "-o", perfreel.folder / "waiting")
    done = subprocess.run([*PERF, "record", "-q", "-N", "--call-graph=dwarf,2048", "-e", "cpu-clock/freq=4000/", "-e",
                           "context-switches/period=1/", "--switch-events", "-m", "8M", "-o", "perf.data", "./waiting"],
                          cwd=perfreel.folder, capture_output=True, text=True)
    if done.returncode or os.getuid():
        pytest.skip("only root samples context switches")
    wall, cpu = collections.Counter(), collections.Counter()
    for name, *times in map(str.split, done.stdout.splitlines()):
        wall[name] += int(times[0])
        cpu[name] += int(times[1])
    totals = {weight: {row["function"]: int(row["total"]) for row in csv.DictReader(
        perfreel(f"--weight={weight}", "--no-inline", "-o", "csv:-").stdout.splitlines())}
        for weight in ("wall", "off-cpu")}
    assert len(wall) == 4
    for name in wall:
        assert totals["wall"][name] == pytest.approx(wall[name], rel=0.05)
        assert totals["off-cpu"].get(name, 0) == pytest.approx(wall[name] - cpu[name], abs=0.05 * wall[name])

    events = support.run(*PERF, "script", "-i", perfreel.folder / "perf.data", "--ns", "--show-task-events",
                         "-F", "time")
    times = collections.defaultdict(list)
    for time, tid in re.findall(r"([\d.]+): PERF_RECORD_(?:FORK|EXIT|COMM exec)\D+\d+[:/](\d+)", events):
        times[tid].append(int(time.replace(".", "")))
    parts = collections.Counter()
    for stack, weight in perfreel.folded("--weight=wall", "--group-by=tid", "--no-inline").items():
        parts[stack.split(";")[0].split("/")[1]] += weight
    assert parts == {tid: pytest.approx(end - start, rel=0.001) for tid, (start, end) in times.items()}


def test_the_manuals_examples(tmp_path):
    support.require("cc", "perf")
    if subprocess.run(["perf", "stat", "-e", "sched:sched_switch", "true"], capture_output=True).returncode:
        pytest.skip("tracepoints cannot be recorded")
    support.run("cc", "-g", "-pthread", support.TESTS / "programs/waiting.c", "-o", tmp_path / "app")
    assert re.search(r"waiting\.c:\d+ +main .*measure\(|waiting\.c:\d+ +measure +function\(",
                     examples.run_examples("perfreel-waits.7", tmp_path))
