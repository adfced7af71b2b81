"""A sample or a call belongs to the name, the program and the mappings that its thread had at that moment."""
import re
import struct

import pytest

from support import perfdata, run, sampled
from support.pt import encode, text_field
from support.scenario import PID

MS, CODE = 10**6, 0x10000


@pytest.fixture
def generated(perfreel):
    """The option that names the code at CODE + 16 * N fN."""
    (perfreel.folder / "perf-100.map").write_text("".join(f"{CODE + 16 * n:x} 10 f{n}\n" for n in range(32)))
    return "--binary=perf-100.map"


def rename(recording, time, name):
    recording.add_at(3, struct.pack("ii", PID, PID) + text_field(name), time, PID)


def titles(chrome):
    return [event["args"]["name"] for event in chrome["traceEvents"] if event["name"] == "thread_name"]


@pytest.mark.parametrize("is_timed", [True, False])
def test_samples_follow_renames_and_execs(perfreel, generated, is_timed):
    recording = sampled.Recording(is_timed=is_timed)
    recording.map("//anon", CODE, 0x1000)
    for tick in range(1, 11):
        if tick in (3, 7):
            recording.records.append(recording.comm("parse" if tick == 3 else "server", PID, tick * MS - 9, tick == 7))
        if tick == 7:
            recording.records.append(recording.mmap("//anon", CODE, PID, tick * MS - 8))
        recording.add(tick * MS, CODE)
    recording.write(perfreel.folder / "perf.data")

    assert perfreel.folded(generated, "--weight=samples") == {"app;f0": 2, "parse;f0": 4, "server;f0": 4}
    assert perfreel.folded(generated, "--weight=samples", "--comm=parse") == {"parse;f0": 4}
    assert [round((piece.end - piece.start) / MS) for piece in perfreel.slices(generated)] == [2, 4, 4]
    marks = [event["name"] for event in perfreel.chrome(generated)["traceEvents"] if event["ph"] == "i"]
    assert marks == ["[rename] app -> parse", "[exec] parse -> server"]
    assert titles(perfreel.chrome(generated, "--comm=parse")) == ["parse"]


def test_a_traced_call_goes_on_through_a_rename(perfreel, scenario):
    program = scenario.program("_start: call f\nf: syscall\n.on: call g\ng: syscall\n.more: nop; call h\nh: syscall")
    recording = scenario.begin(program)
    rename(recording, 150, "other")
    rename(recording, 250, "program")
    recording.trace(encode("sync:100,_start pgd tsc:200 pge:.on pgd tsc:300 pge:.more pgd", program))
    scenario.save(recording)

    assert scenario.tree() == "_start(f([syscall] g([syscall] h([syscall]))))"
    weights = perfreel.folded("--weight=instructions")
    assert {stack: weight for stack, weight in weights.items() if stack.startswith("other")} == {
        "other;_start;f": 1, "other;_start;f;g": 1}
    assert sum(weight for stack, weight in perfreel.folded().items() if stack.startswith("other")) == 100
    counts = [perfreel.summary(f"--comm={name}") for name in ("program", "other")]
    assert [(count["instructions"], count["calls"]) for count in counts] == [(5, 2), (2, 1)]


def test_traced_slices_end_at_an_exec(perfreel, scenario):
    first, second = scenario.program("_start: call old\nold: syscall",
                                     "first"), scenario.program("_start: syscall", "second")
    recording = scenario.begin(first)
    recording.exec(150, PID, second)
    recording.trace(encode("sync:100,_start pgd tsc:200 pge:_start pgd", second))
    scenario.save(recording)
    assert not [piece for piece in perfreel.slices() if piece.start < 50 < piece.end]
    assert {stack.split(";")[0] for stack in perfreel.folded() if "old" in stack} == {"first"}


class Rings(perfdata.Recording):
    def attribute(self, event):
        usual = bytearray(super().attribute(event))
        usual[43] |= 8  # write_backward
        return bytes(usual)


def test_an_overwritten_exec_follows_the_one_that_survives(perfreel):
    rings = Rings()
    idle_cpu = [
        rings.sample(3 * MS),
        rings.mmap("/gone/launcher", time=2 * MS),
        rings.comm("launcher", time=MS, by_exec=True)]
    busy_cpu = [rings.sample(time * MS) for time in (92, 91, 90)]
    at_end = [rings.comm("server"), rings.mmap("/gone/server")]
    (perfreel.folder / "perf.data").write_bytes(rings.file(*idle_cpu, *busy_cpu, *at_end))
    found = {(stack.split(";")[0], "server" in stack.split(";")[1]): count
             for stack, count in perfreel.folded("--weight=samples").items()}
    assert found == {("launcher", False): 1, ("server", True): 3}


def test_samples_too_far_out_of_order_for_memory(perfreel, generated):
    """The thread moves between four CPUs, and the file has one CPU after another: 35 MB of stacks."""
    recording = sampled.Recording()
    recording.map("//anon", CODE, 0x1000)
    count, callers = 66000, [CODE + 17] * 120
    for cpu in range(4):
        for tick in range(cpu, count, 4):
            recording.add((tick + 1) * MS, CODE + 16 * (2 + tick * 30 // count), *callers)
    recording.write(perfreel.folder / "perf.data")

    leaves = [(piece.name, piece.end - piece.start) for piece in perfreel.slices(generated) if piece.depth == 120]
    assert leaves == [(f"f{n}", count // 30 * MS) for n in range(2, 32)]
    assert "TMPDIR" in perfreel(generated, "-o", "folded:-", env={"TMPDIR": "/nonexistent"}, status=1).stderr


@pytest.mark.parametrize("depth, is_cut", [(127, False), (200, False), (510, True)])
def test_a_deferred_stack_has_a_limit_of_its_own(perfreel, depth, is_cut):
    recording = perfdata.Recording()
    sample = recording.sample(MS, (perfdata.CONTEXT_USER_DEFERRED, 5))
    (perfreel.folder / "perf.data").write_bytes(
        recording.file(recording.mmap("/gone/app"), sample, recording.deferred(5, [0x1010] * depth, 2 * MS)))
    (stack,) = perfreel.folded()
    assert (stack.count("app"), "[truncated]" in stack) == (depth, is_cut)


def test_a_program_with_frame_pointers_is_not_blamed_for_its_caller(perfreel, perf_record):
    source = """#include <stdlib.h>
    #include <time.h>
    static int compare(const void *a, const void *b) {
        for (volatile int i = 0; i < 50; i++);
        return *(int *)a - *(int *)b;
    }
    int main(void) { static int values[999]; while (clock() < 100000) qsort(values, 999, sizeof(int), compare); }"""
    run("cc", "-O2", "-fno-omit-frame-pointer", "-x", "c", "-o", perfreel.folder / "sorter", "-", input=source)
    perf_record(command=["./sorter"])
    assert not re.search(r"\bsorter \(\d", perfreel("-o", "csv:/dev/null").stderr)
