"""Events that act on a trace: PEBS records in it (aux-output), and pausing and resuming it (aux-action)."""
import re
import struct

import pytest

from support.pt import KERNEL, encode
from support.scenario import PID

PROGRAM = """
_start: call outer
.back:  call *%rax
.last:  syscall
outer:  nop
.call:  call inner
.after: jmp tail
inner:  nop
.load:  mov (%rax), %rbx
.next:  jz inner
.ret:   ret
tail:   nop
.end:   ret
"""
AUX_OUTPUT, START_PAUSED, PAUSE, RESUME = 1 << 31, 1, 2, 4
CYCLES, MISSES = (0, 1000, AUX_OUTPUT, 0), (3, 7, AUX_OUTPUT, 0)


def pebs(program, label, then=None, counters=1, tsc=None, data_address=None, latency=0):
    """The packets of a record about the instruction at `label`. `then` is the one that runs next."""
    def block(kind, *items):
        return bytes([2, 0x63, kind]) + b"".join(struct.pack("<BQ", number << 3 | 4, item)
                                                 for number, item in enumerate(items) if item is not None)
    packets = block(4, program[label], counters, tsc) + (block(5, data_address, 0, latency) if data_address else b"")
    return f"raw:{packets.hex()} " + (f"raw:02b3 fup:{then}" if then else "raw:0233")


def record(scenario, program, packets, assignments=(), **options):
    recording = scenario.begin(program, **{"events": {"cycles": CYCLES}} | options)
    for time, event, counter in assignments:
        recording.add_at(21, struct.pack("Q", counter), time, PID, event=event)
    recording.trace(encode(packets, program))
    scenario.save(recording)


def assert_perf_has_same_samples(scenario, program):
    def function_at(address):
        return max((program[name], name) for name in program.functions if program[name] <= int(address, 16))[1]
    lines = scenario.perf_script("--itrace=o", "--ns", "-F", "time,event,ip").splitlines()
    marks = [event for event in scenario.perfreel.chrome()["traceEvents"] if event["ph"] == "i"]
    assert marks and [
        (round(float(time[:-1]) * 1e9), re.split("[:/]", event.removeprefix("cpu/"))[0], function_at(address))
        for time, event, address in map(str.split, lines)
    ] == [(round(mark["ts"] * 1000), mark["name"], mark["args"]["stack"].split(";")[-1]) for mark in marks]


def test_each_sample_has_the_stack_of_its_instruction(perfreel, scenario):
    """The record of a call, a return or a jump comes when the stack has already changed."""
    program = scenario.program(PROGRAM)
    record(scenario, program, " ".join([
        "sync:100,_start", pebs(program, ".call", "inner", tsc=110),
        pebs(program, ".load", ".next", tsc=120, data_address=0xbeef, latency=33),
        "tnt:NT", pebs(program, ".ret", ".after", tsc=130), pebs(program, ".after", "tail", tsc=140),
        "tnt:T tip:tail", pebs(program, "tail", ".end", tsc=150), "tnt:T pgd"]))
    assert [args["stack"] for _, args in scenario.marks()] == [
        "_start;outer", "_start;outer;inner", "_start;outer;inner", "_start;outer", "_start;tail"]
    assert scenario.marks()[1] == (
        "cycles", {"data_address": "0xbeef", "latency": 33, "on_cpu": 0, "stack": "_start;outer;inner"})
    assert perfreel.folded("--weight=period", "--group-by=none") == {
        "_start;outer": 2000, "_start;outer;inner": 2000, "_start;tail": 1000}
    assert perfreel.folded("--weight=samples", "--group-by=none", "--time=115ns,135ns") == {"_start;outer;inner": 2}
    assert scenario.tree() == "_start(outer(inner) tail tail [syscall])"
    assert perfreel.warning_codes() == []
    assert_perf_has_same_samples(scenario, program)
    scenario.assert_perf_agrees()


def test_counters_tell_the_events_apart(perfreel, scenario):
    program = scenario.program(PROGRAM)
    packets = " ".join([
        "sync:100,_start", pebs(program, "outer", ".call", 0b01, 110), pebs(program, ".load", ".next", 0b11, 120),
        "fup:.next pgd sync:300 pge:.next tnt:N tip:.after", pebs(program, "tail", ".end", 0b01, 310), "fup:.end pgd"])
    events = {"cycles": CYCLES, "misses": MISSES}
    record(scenario, program, packets, [(30, "cycles", 0), (30, "misses", 1), (200, "misses", 0)], events=events)
    assert perfreel.folded("--weight=period", "--group-by=none", "--event=cache-misses") == {
        "_start;outer;inner": 7, "_start;tail": 7}
    assert_perf_has_same_samples(scenario, program)

    record(scenario, program, packets, events=events)
    assert "pebs_not_decoded" in perfreel.warning_codes() and not scenario.marks()


def test_records_without_branches(perfreel, scenario):
    program = scenario.program(PROGRAM)
    record(scenario, program, f"sync:100 {pebs(program, '.load', tsc=110)} {pebs(program, 'tail', tsc=120)}",
           terms="tsc")
    assert perfreel.folded("--group-by=none") == {"inner": 1000, "tail": 1000}
    assert_perf_has_same_samples(scenario, program)


def test_many_records_in_many_chunks(perfreel, scenario):
    """More than are kept in memory."""
    program = scenario.program(PROGRAM)
    lap = encode("psb mode:64 fup:inner psbend" + f" {pebs(program, '.load', '.next')} tnt:T" * 100, program)
    record(scenario, program, f"sync:100,_start tnt:T raw:{(lap * 200).hex()} tnt:NTT tip:tail tnt:T pgd")
    assert perfreel.folded("--weight=samples", "--group-by=none") == {"_start;outer;inner": 20000}


def test_a_record_in_a_gap_has_no_callers(perfreel, scenario):
    program = scenario.program(PROGRAM)
    record(scenario, program, f"sync:100,_start tnt:T ovf {pebs(program, 'tail', tsc=110)} pge:.back fup:.back pgd")
    assert perfreel.folded("--weight=samples", "--group-by=none") == {"[truncated];tail": 1}


def paused(scenario, program, packets, actions, **options):
    recording = scenario.begin(program, events={"pause": (0, 1, 0, PAUSE), "resume": (2, 1, 0, RESUME)}, **options)
    for time, event in actions:
        recording.sample(time, PID, program["inner"], event=event)
    recording.trace(encode(packets, program))
    return recording


@pytest.mark.parametrize("actions, ends", [
    ([(150, "pause"), (890, "resume")], [100, 900]),
    ([(890, "resume")], [900]),  # of a trace that runs already
], ids=["hole", "no-hole"])
def test_a_pause_is_a_hole(perfreel, scenario, actions, ends):
    """It ends where it began, so by its packets alone it is one long interrupt."""
    program = scenario.program(PROGRAM)
    scenario.save(paused(scenario, program, "sync:100,_start fup:.load pgd tsc:900 pge:.load tnt:NTT fup:.back pgd",
                         actions))
    slices = perfreel.slices()
    origin = slices[0].start - 100
    assert [round(piece.end - origin, -2) for piece in slices if piece.name == "_start"] == ends
    assert scenario.gaps() == {}
    scenario.assert_perf_agrees()


def test_a_kernel_that_pauses_its_own_trace(perfreel, scenario):
    program, kernel = scenario.program(PROGRAM), scenario.program("""
        _text: nop
        read:  call start
        .on:   call stop
        write: call start
        .on2:  call stop
        start: wrmsr
        .began: ret
        stop:  nop
        .ends: wrmsr
        _etext: nop""", "vmlinux", address=KERNEL)
    recording = paused(scenario, program, "", [(90, "resume"), (150, "pause"), (890, "resume"), (950, "pause")],
                       kernel=True, user=False, aux_action=START_PAUSED)
    recording.map_kernel(kernel)
    recording.trace(encode("sync:100 pge:.began tip:.on fup:.ends pgd tsc:900 pge:.began tip:.on2 fup:.ends pgd",
                           kernel))
    scenario.save(recording)
    vmlinux = f"--vmlinux={kernel.path}"
    assert scenario.tree(vmlinux) == "read?(start stop) write?(start stop)"
    assert sum(perfreel.folded(vmlinux).values()) < 100
    scenario.assert_perf_agrees(vmlinux)
