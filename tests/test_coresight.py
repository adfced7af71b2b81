"""CoreSight traces, written packet by packet."""
import struct

import pytest

from support import arm, require_built
from support.arm import RAW, RETURN_STACK, THREAD_IDS, TIMESTAMPS, encode, etm_recording, frames, trace_id
from support.pt import padded
from support.scenario import PID

CALLS = """
_start: bl f
.back:  blr x0
.last:  svc 0
.after: svc 0
f:      cbz x0, .skip
        bl g
.skip:  ret
g:      nop
.hit:   ret
"""
START = f"sync on at:_start,{PID} ts:100"
BODY = "ENEE to:.skip E to:.back E to:g E to:.last call:.after"
WHOLE = "_start(f(g) g [syscall])"
KERNEL = 0xffff800008000000


@pytest.fixture(autouse=True)
def needs_opencsd():
    require_built("HAVE_OPENCSD")


def begin(scenario, source=CALLS, **options):
    program, recording = arm.Program(scenario.folder / "program", source), etm_recording(**options)
    recording.exec(20, PID, program)
    return program, recording


def record(scenario, packets, source=CALLS, flags=RAW, command=None, **options):
    program, recording = begin(scenario, source, **options)
    recording.command = command
    trace = encode(packets, program)
    recording.trace(trace if flags & RAW else frames((trace_id(0), trace)), tid=PID, time=5000, flags=flags)
    scenario.save(recording)
    return program


def times(perfreel, name):
    return [(piece.start, piece.end) for piece in perfreel.slices() if piece.name == name]


# Control


@pytest.mark.parametrize("options", [{"flags": 0}, {"flags": 0, "per_thread": True, "features": 0}, {"ete": True}])
def test_calls_and_returns(perfreel, scenario, options):
    record(scenario, f"{START} {BODY}", **options)
    assert (scenario.tree(), scenario.gaps(), perfreel.summary()["instructions"]) == (WHOLE, {}, 10)


def test_the_listing_is_disassembled(perfreel, scenario):
    require_built("HAVE_CAPSTONE")
    record(scenario, f"{START} {BODY}")
    lines = perfreel("-olisting:-").stdout.splitlines()
    assert [line.split("\t")[1].split()[0] for line in lines if "\t" in line] == (
        "bl cbz bl nop ret ret blr nop ret svc".split())


def test_quick_shows_the_function_at_each_address(scenario):
    record(scenario, f"{START} {BODY}")
    assert scenario.tree("--quick") == "_start f _start g _start([syscall])"


def test_returns_without_an_address(scenario):
    record(scenario, f"{START} ENEEEE to:g E call:.after", features=TIMESTAMPS | RETURN_STACK)
    assert (scenario.tree(), scenario.gaps()) == (WHOLE, {})


def test_an_address_after_every_branch(scenario):
    record(scenario, f"{START} E to:f NE to:g E to:.skip E to:.back E to:g E to:.last call:.after")
    assert (scenario.tree(), scenario.gaps()) == (WHOLE, {})


def test_what_was_cancelled_did_not_run(scenario):
    record(scenario, f"{START} EEE to:.back cancel:1 mispredict commit:2 {BODY[2:]} commit:6 E",
           speculation=32, ete=True)
    assert (scenario.tree(), scenario.gaps()) == (WHOLE, {})


def test_a_source_address_passes_the_branches_before_it(scenario):
    record(scenario, f"{START} E from:.call E to:.skip E to:.back E to:g E to:.last call:.after",
           CALLS.replace("        bl g", ".call: bl g"), ete=True)
    assert (scenario.tree(), scenario.gaps()) == (WHOLE, {})


def test_a_barrier_has_an_atom_and_a_wait_has_none(perfreel, scenario):
    record(scenario, f"{START} EEE to:.back call:.end", "_start: isb; wfe; bl f\n.back: svc 0\n.end: nop\nf: ret")
    assert (scenario.tree(), perfreel.summary()["instructions"]) == ("_start(f [syscall])", 5)


def test_signed_pointers_and_veneers(scenario):
    source = """_start: bl veneer
                .back:  blraaz x0
                .last:  svc 0
                veneer: adrp x16, f; add x16, x16, :lo12:f; br x16
                f:      paciasp; retaa"""
    record(scenario, f"{START} EE to:f E to:.back E to:f E to:.last call:veneer", source)
    assert scenario.tree() == "_start(f f [syscall])"
    assert scenario.tree("--show-stubs") == "_start(veneer f f [syscall])"


def test_an_unwinder_that_returns_to_the_place_after_its_own_call(scenario):
    """GCC's goes to a landing pad by ret, and the pad of the caller's frame may follow the call of _Unwind_Resume."""
    source = """_start: .cfi_startproc; bl f
                .back:  svc 0; .cfi_endproc
                f:      .cfi_startproc; .cfi_personality 0, f; .cfi_lsda 0, .table
                        cbz x0, .throw
                .call:  bl f
                .throw: bl resume
                .pad:   ret; .cfi_endproc
                resume: add sp, sp, x4; ret
                .table: .byte 0xff, 0xff, 1, 4, .call - f, 4, .pad - f, 0"""
    record(scenario, f"{START} ENEEEE to:.pad E to:.back call:f", source)
    assert scenario.tree() == "_start(f(f(resume)) [syscall])"
    assert [piece.end for piece in scenario.perfreel.slices()[2:4]] == [scenario.perfreel.slices()[3].end] * 2


# Exceptions and time


def test_an_interrupt_lasts_as_long_as_the_stamps_say(perfreel, scenario):
    record(scenario, f"{START} ENE irq:.hit ts:200 on at:.hit,{PID} ts:1200 {BODY[3:]} ts:1300")
    assert scenario.tree() == "_start(f(g([interrupt])) g [syscall])"
    assert times(perfreel, "[interrupt]") == [(100, 1100)]


def test_a_fault_at_the_target_of_a_branch(scenario):
    record(scenario, f"{START} ENEE fault:.skip,1 on at:.skip,{PID} E to:.back E to:g E to:.last call:.after")
    assert (scenario.tree(), scenario.gaps()) == ("_start(f(g [interrupt]) g [syscall])", {})


@pytest.mark.parametrize("has_kernel", [True, False])
def test_the_kernel(scenario, has_kernel):
    program, recording = begin(scenario, kernel=True)
    kernel = arm.Program(scenario.folder / "vmlinux", "_text: nop\nvector: bl handle\n.out: eret\nhandle: ret", KERNEL)
    recording.map_kernel(kernel)
    packets = f"{START} {BODY} at:vector,{PID} EE to:.out E at:.after,{PID} call:f"
    recording.trace(encode(packets, program, kernel), tid=PID, time=5000, flags=RAW)
    scenario.save(recording)
    if has_kernel:
        assert scenario.tree("--vmlinux", kernel.path) == "_start(f(g) g vector(handle) [syscall])"
    else:
        kernel.path.unlink()
        assert (scenario.tree(), scenario.gaps()) == ("_start(f(g) g [syscall] [syscall])", {"missing_code": 1})


def test_without_timestamps(perfreel, scenario):
    program, recording = begin(scenario, features=THREAD_IDS)
    recording.add_at(3, bytes([PID, 0, 0, 0] * 2) + b"shell\0", 10, PID)
    recording.trace(encode(f"sync on at:_start,{PID} {BODY}", program), tid=PID, time=5000, flags=RAW)
    scenario.save(recording)
    assert "cs_etm/timestamp/" in perfreel("-ofolded:-").stderr
    assert perfreel.folded() == {"program;_start": 3, "program;_start;f": 3, "program;_start;f;g": 2,
                                 "program;_start;g": 2}


def test_a_clock_of_the_chips_own_is_matched_to_perfs(perfreel, scenario):
    """It ticks every 20 ns, from an offset that no record gives."""
    program, recording = begin(scenario, counts_timer=False)
    zero = 10**11
    recording.trace(encode(f"sync on at:_start,{PID} ts:{zero} ENE irq:.hit ts:{zero + 5}", program),
                    tid=PID, time=1_000_100, flags=RAW)
    recording.trace(encode(f"sync on at:.hit,{PID} ts:{zero + 500_000} {BODY[3:]} ts:{zero + 500_005}", program),
                    tid=PID, time=11_000_100, flags=RAW)
    scenario.save(recording)
    assert times(perfreel, "[interrupt]") == [(100, 10_000_000)]
    assert "estimated_clock" in perfreel.warning_codes()


# Threads and buffers


def two_threads(scenario, **options):
    program, recording = begin(scenario, **options)
    recording.exec(30, 101, program)
    return program, recording


def test_threads_by_context_id(scenario):
    program, recording = two_threads(scenario)
    recording.trace(encode(f"{START} ENE irq:.hit on at:_start,101 ts:200 {BODY} on at:.hit,{PID} ts:300 {BODY[3:]}",
                           program), tid=7, time=5000, flags=RAW)
    scenario.save(recording)
    assert (scenario.tree(), scenario.tree(tid=101)) == ("_start(f(g([interrupt])) g [syscall])", WHOLE)


def test_threads_by_switch_records(scenario):
    program, recording = two_threads(scenario, features=TIMESTAMPS)
    recording.switch(50, 0, PID)
    recording.switch(500, PID, 101)
    recording.trace(encode(f"sync on at:_start ts:100 ENE irq:.hit on at:_start ts:600 {BODY}", program),
                    tid=7, time=5000, flags=RAW)
    scenario.save(recording)
    assert (scenario.tree(), scenario.tree(tid=101)) == ("_start(f(g([interrupt])))", WHOLE)


@pytest.mark.parametrize("ids", [None, (3, 1)])
def test_cpus_that_share_a_sink(perfreel, scenario, ids):
    program, recording = two_threads(scenario)
    for cpu, announced in enumerate(ids or []):
        recording.announce(cpu, announced)
    recording.switch(50, 0, PID)
    recording.switch(50, 0, 101, cpu=1)
    first, second = ids or (trace_id(0), trace_id(1))
    traces = [encode(f"sync on at:_start,{tid} ts:100 {BODY}", program) for tid in (PID, 101)]
    recording.trace(frames(*((source, trace[at:at + 5]) for at in range(0, len(traces[0]), 5)
                             for source, trace in zip((first, second), traces))), tid=PID, time=5000)
    scenario.save(recording)
    assert (scenario.tree(), scenario.tree(tid=101), scenario.gaps()) == (WHOLE, WHOLE, {})
    assert {piece.tid for piece in perfreel.slices("--cpu=1")} == {101}


def test_trace_under_an_unknown_id_is_reported(perfreel, scenario):
    program, recording = begin(scenario)
    recording.trace(frames((trace_id(0), encode(f"{START} {BODY}", program)), (0x33, b"other")), tid=PID, time=5000)
    scenario.save(recording)
    assert scenario.tree() == WHOLE
    assert "5 bytes of its trace are left out" in perfreel("--strict", status=3).stderr


def test_each_aux_record_starts_afresh(scenario):
    program, recording = begin(scenario)
    recording.trace(encode(f"{START} ENE irq:.hit raw:9d01", program),
                    encode(f"sync on at:.hit,{PID} ts:300 {BODY[3:]}", program), tid=PID, time=5000, flags=RAW)
    scenario.save(recording)
    assert (scenario.tree(), scenario.gaps()) == ("_start(f(g([interrupt])) g [syscall])", {})


def test_a_sync_point_whose_address_comes_late_loses_nothing(perfreel, scenario):
    """There are enough of them for several chunks."""
    laps = f"{'E' * 2000} sync EEE at:_start,{PID} " * 100
    record(scenario, f"{START} {laps} N call:.end", "_start: cbnz x0, _start; svc 0\n.end: nop")
    assert (perfreel.summary()["instructions"], scenario.gaps()) == (2003 * 100 + 2, {})


# Gaps

RESTART = f"sync on at:g,{PID} E to:.skip E to:.back E to:g E to:.last call:.after"


@pytest.mark.parametrize("packets, cause", [("overflow", "overflow"), ("raw:08 EEE to:f EE", "mismatch"), ("", "lost")])
def test_a_gap_ends_at_the_next_sync_point(scenario, packets, cause):
    """The last is a strobed trace, which stops and starts anywhere."""
    record(scenario, f"{START} EN {packets} {RESTART}")
    assert (scenario.tree(), scenario.gaps()) == ("_start(f([gap] g) g [syscall])", {cause: 1})


@pytest.mark.parametrize("flag, last_flag", [(arm.TRUNCATED, 0), (arm.COLLISION, 0), (0, arm.TRUNCATED)])
def test_a_full_buffer(scenario, flag, last_flag):
    """TRBE calls it a collision, and a driver that finds no room at all writes an empty record."""
    program, recording = begin(scenario)
    recording.trace(encode(f"{START} ENE irq:.hit", program), tid=PID, time=5000, flags=RAW | flag)
    recording.trace(b"", tid=PID, time=6000, flags=last_flag)
    scenario.save(recording)
    assert scenario.gaps() == {"lost": 1}


def test_snapshots_that_overlap_count_once(perfreel, scenario):
    program, recording = begin(scenario, snapshot=True)
    first = padded(encode(f"{START} ENE irq:.hit", program))
    second = padded(encode(f"sync on at:.hit,{PID} {BODY[3:]}", program))
    for time, end, size in (4000, len(first), len(first)), (5000, len(first + second), len(second)):
        recording.add_at(11, struct.pack("3Q", end, size, RAW | arm.OVERWRITE), time, PID, event="trace")
    for data in first, first + second:
        recording.add(71, struct.pack("QQQIiiI", len(data), 0, 0, 0, -1, 0, 0), payload=data)
    scenario.save(recording)
    assert (perfreel.summary()["instructions"], scenario.gaps()) == (10, {})


@pytest.mark.parametrize("command", [None, "perf record --filter filter", "simpleperf record --addr-filter filter"])
def test_a_call_out_of_the_filtered_range_is_no_gap(scenario, command):
    record(scenario, f"{START} EEE to:.back E to:0x7000 on at:.last,{PID} call:.after", command=command)
    assert (scenario.tree(), scenario.gaps()) == ("_start(f [unknown] [syscall])", {})


@pytest.mark.parametrize("end", ["E", "E to:g"])
def test_without_a_filter_a_window_that_ends_at_a_call_leaves_a_gap(scenario, end):
    record(scenario, f"{START} EEE to:.back {end} on at:.last,{PID} call:.after",
           command="perf record -e cs_etm/autofdo/u")
    assert scenario.gaps() == {"lost": 1}


@pytest.mark.parametrize("restart, gaps", [("sync on", 0), ("on", 1)])
def test_the_driver_stops_and_starts_the_unit_within_a_buffer(perfreel, scenario, restart, gaps):
    """As when CPUs share a sink. Without a sync point, it is strobing."""
    program, recording = begin(scenario, kernel=True)
    kernel = arm.Program(scenario.folder / "vmlinux", "_text: nop\nvector: cbz x0, vector; isb\n.on: isb; eret", KERNEL)
    recording.map_kernel(kernel)
    packets = f"{START} {BODY} at:vector,{PID} N {restart} at:.on,{PID} EE at:.after,{PID} call:f"
    recording.trace(encode(packets, program, kernel), tid=PID, time=5000, flags=RAW)
    scenario.save(recording)
    assert sum(perfreel.summary("--vmlinux", kernel.path)["gaps"].values()) == gaps


def test_missing_code(scenario):
    record(scenario, f"{START} EEE to:.back E to:0x7000 NNE to:0x7100 E to:.last call:.after")
    assert (scenario.tree(), scenario.gaps()) == ("_start(f [unknown]([gap]) [syscall])", {"missing_code": 1})


def test_32_bit_code(perfreel, scenario):
    record(scenario, f"{START} EN irq:.call on at32:0x8000,{PID} EENE to:0x8100 E call:0x8104 on at32:0x8104,{PID} EE "
           f"irq:0x8200 on at:g,{PID} E to:.skip E to:.back E to:g E to:.last call:.after",
           CALLS.replace("        bl g", ".call: bl g"))
    assert scenario.gaps() == {"unsupported_code": 1}
    assert perfreel.summary()["instructions"] == 9
    assert "32-bit Arm" in perfreel("--strict", status=3).stderr
