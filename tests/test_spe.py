"""Arm SPE, written record by record."""
import collections
import struct

import pytest

from support import arm
from support.arm import spe_record
from support.scenario import PID

SOURCE = """
_start: bl load
.back:  b _start
load:   ldr x0, [x0]
.test:  cbz x0, load
        ret
"""


@pytest.fixture
def program(scenario):
    return arm.Program(scenario.folder / "program", SOURCE)


def record(scenario, program, *records, flags=0, **options):
    recording = arm.spe_recording(**options)
    recording.switch(10, 0, PID)
    for pid in PID, 101:
        recording.exec(20, pid, program)
    recording.switch(1000, PID, 101)
    recording.trace(b"".join(records), tid=PID, time=5000, flags=flags)
    scenario.save(recording)


def usual(program):
    return [spe_record(program["_start"], 100, 2, operation="branch", target=program["load"]),
            spe_record(program["load"], 200, 300, ["l1d-access", "l1d-miss", "llc-access", "llc-miss", "remote-access"],
                       "load", data=0x1000),
            bytes(7),
            spe_record(program["load"], 300, 40, ["l1d-access", "tlb-access", "tlb-miss"], "load", data=0x2000),
            spe_record(program[".test"], 400, 1, ["not-taken"], "branch"),
            spe_record(program[".test"], 1500, 9, ["mispredicted"], "branch", target=program["load"])]


def test_events_are_perfs(perfreel, scenario, program):
    record(scenario, program, *usual(program))
    events = perfreel.summary()["events"]
    assert (events.pop("instructions"), events.pop("branch")) == (5, 3)
    theirs = collections.Counter(scenario.perf_script("-F", "event").replace(":", "").split())
    differ_by_release = ["instructions", "branch", "branch-miss"]
    assert events == {name: count for name, count in theirs.items() if name not in differ_by_release} != {}


def test_weights(perfreel, scenario, program):
    record(scenario, program, *usual(program))
    assert perfreel.folded() == {"program;_start": 1, "program;load": 4}
    assert perfreel.folded("--weight=op-latency") == {"program;_start": 2, "program;load": 350}
    assert perfreel.folded("--weight=op-latency", "--event=l1d-miss") == {"program;load": 300}


def test_only_spe_has_latencies(perfreel, scenario):
    scenario.record("_start: syscall", "sync:100,_start pgd")
    assert "does not apply" in perfreel("--weight=op-latency", "-ofolded:-", status=2).stderr


def test_threads_by_switches_and_by_context(perfreel, scenario, program):
    record(scenario, program, *usual(program), spe_record(program["_start"], 1600, tid=PID))
    assert perfreel.folded("--group-by=pid") == {"program-100;_start": 2, "program-100;load": 3, "program-101;load": 1}


def test_a_threads_own_buffer_without_times(perfreel, scenario, program):
    record(scenario, program, spe_record(program["load"]) * 10000, per_thread=True, timestamps=False)
    assert perfreel.folded("--group-by=pid") == {"program-100;load": 10000}
    assert "arm_spe/ts_enable/" in perfreel().stderr


def test_branches_for_the_compilers(perfreel, scenario, program):
    record(scenario, program, *usual(program))
    done = perfreel("-obolt:-", "-oautofdo:afdo", "-operfscript:script")
    assert done.stdout.splitlines() == ["B 401000 401008 1 0", "B 40100c 401008 1 1"]
    assert "left out" not in done.stderr
    assert (scenario.folder / "afdo").read_text().split()[4:] == (
        "3 1000:1 1008:2 100c:2 2 1000->1008:1 100c->1008:1".split())
    assert "\n2\n 1 0x401008/0x1/-/-/-/0 0x1/0x401008/-/-/-/0\n" in (scenario.folder / "script").read_text()


def test_an_unknown_packet_is_skipped_by_its_length(perfreel, scenario, program):
    unknown = b"\x05" + struct.pack("<BQ", 0xf7, 0x0101010101010101) + struct.pack("<BBI", 0x2f, 0xe0, 0x71717171)
    newer_counter = struct.pack("<BBH", 0x21, 0x98, 0x0101)
    record(scenario, program, spe_record(program["load"], 100, 7, extra=unknown + newer_counter))
    assert perfreel.folded("--weight=op-latency") == {"program;load": 7}
    assert perfreel.summary()["skipped_records"] == 3


def test_losses_are_reported(perfreel, scenario, program):
    record(scenario, program, *usual(program), spe_record(program["load"], 1600)[:-4], flags=arm.TRUNCATED)
    assert perfreel.summary()["events"]["instructions"] == 5
    assert {"damaged_input", "lost_data"} <= set(perfreel.warning_codes())


@pytest.mark.parametrize("flag, words", [(arm.TRUNCATED, "was full 1 time"), (arm.COLLISION, "dropped samples")])
def test_a_loss_in_an_empty_record_is_reported(perfreel, scenario, program, flag, words):
    recording = arm.spe_recording()
    recording.exec(20, PID, program)
    recording.trace(b"".join(usual(program)), tid=PID, time=5000)
    recording.trace(b"", tid=PID, time=6000, flags=flag)
    scenario.save(recording)
    assert words in perfreel("--strict", status=3).stderr
