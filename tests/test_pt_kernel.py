"""Traces that go through the kernel, and code that is in no ordinary file."""
import struct
import types

import pytest

from support import run
from support.pt import KERNEL, encode
from support.scenario import PID

MODULES, TIMES_ARE_TSC = 0xffffffffc0000000, 1
USER = """
_start: call read
.back:  nop
.hit:   syscall
read:   syscall
.done:  ret
"""
VMLINUX = """
_text:  nop
_stext: nop
entry:  call handle
.leave: sysretq
handle: .byte 0x0f, 0x1f, 0x44, 0, 0
.patched: jz .quick
        call schedule
.quick: ret
schedule: call switch_stacks
.woken: ret
switch_stacks: mov (%rsi), %rsp
        call .filled; int3
.filled: add $8, %rsp
        jmp __switch_to
.globl __switch_to
__switch_to: nop; ret
sched_yield: call __perf_event_task_sched_out; jz .resumed; call switch_stacks
.resumed: sysretq
__perf_event_task_sched_out: ret
tracer: ret
timer:  iretq
_etext: nop
"""

# Kernel


@pytest.fixture
def system(scenario):
    user, kernel = scenario.program(USER), scenario.program(VMLINUX, "vmlinux", address=KERNEL)
    recording = scenario.begin(user, kernel=True)
    recording.map_kernel(kernel)
    vmlinux = f"--vmlinux={kernel.path}"
    return types.SimpleNamespace(recording=recording, vmlinux=vmlinux, user=user, kernel=kernel)


def trace(scenario, system, packets):
    system.recording.trace(encode(packets, system.user, system.kernel))
    scenario.save(system.recording)


def test_system_calls_and_interrupts_nest_on_the_users_stack(scenario, system):
    trace(
        scenario, system,
        "sync:100,_start tip:entry fup:handle tip:timer tip:handle tnt:TT tip:.done tnt:T fup:.hit tip:timer "
        "tip:.hit fup:.hit pgd"
    )
    assert scenario.tree(system.vmlinux) == "_start(read(entry(handle(timer))) timer [interrupt])"
    assert scenario.gaps(system.vmlinux) == {}
    scenario.assert_perf_agrees(system.vmlinux)


def test_kernel_callers_lost_in_an_overflow_are_shown_as_unknown(scenario, system):
    trace(scenario, system, "sync:100,_start tip:entry ovf fup:tracer tip:.woken ovf fup:.quick tip:.leave tip:.done "
          "tip:.back fup:.hit pgd")
    assert scenario.tree(system.vmlinux) == (
        "_start(read(entry([gap] [truncated](schedule?(tracer [gap])) handle)) [interrupt])")


FAULTS = """
_start: jz .on
.on:    call later
.back:  nop
.hit:   syscall
later:  call leaf
.called: nop
.faults: nop
.done:  ret
leaf:   jz .out
.out:   ret
"""


def trace_faults(scenario, system, packets):
    system.user = scenario.program(FAULTS)
    system.recording = scenario.begin(system.user, kernel=True)
    system.recording.map_kernel(system.kernel)
    trace(scenario, system, f"sync:100,_start ovf fup:tracer tip:.leave tip:leaf {packets} tip:.back fup:.hit pgd")
    return scenario.tree(system.vmlinux)


def test_a_later_entry_to_the_kernel_gives_no_callers_to_an_earlier_one(scenario, system):
    assert trace_faults(scenario, system, "ovf fup:.quick tip:.leave tip:.done") == (
        "_start([gap] entry?(tracer) leaf([gap]) later?(entry?(handle)) [interrupt])")


def test_a_fault_at_a_functions_start_after_an_overflow_is_no_signal(scenario, system):
    assert trace_faults(scenario, system, "tnt:T tip:.called").endswith("leaf later [interrupt])")


def test_without_kernel_code_the_user_half_converts(perfreel, scenario, system):
    trace(
        scenario, system,
        "sync:100,_start tip:entry tnt:TT tsc:200 tip:tracer tip:.done tnt:T fup:.hit tip:timer tip:.hit fup:.hit pgd")
    assert scenario.tree() == "_start(read([syscall]) [interrupt] [interrupt])"
    assert scenario.gaps() == {"missing_code": 2}
    assert "--kcore" in perfreel("-ofolded:-").stderr


def copy_kernel_as_kcore(tmp_path, system, module=None):
    """Makes the recording a folder, as perf record --kcore does."""
    (tmp_path / "perf.data").rename(tmp_path / "data")
    kcore = tmp_path / "perf.data/kcore_dir"
    kcore.mkdir(parents=True)
    (tmp_path / "data").rename(tmp_path / "perf.data/data")
    parts, headers, texts, symbols = [system.kernel] + [module] * bool(module), b"", b"", ""
    for part in parts:
        run("objcopy", "-Obinary", "-j.text", part.path, tmp_path / "text")
        headers += struct.pack("IIQQQQQQ", 1, 7, 4096 + len(texts), part.address, 0, 4096, 4096, 4096)
        texts += (tmp_path / "text").read_bytes().ljust(4096, b"\0")
        owner = "" if part is system.kernel else f"\t[{part.path.name}]"
        symbols += "".join(f"{address:x} T {name}{owner}\n" for name, address in part.items() if name in part.functions)
        part.path.unlink()
    elf = struct.pack("16sHHIQQQIHHHHHH", b"\x7fELF\2\1\1", 4, 62, 1, 0, 64, 0, 0, 64, 56, len(parts), 0, 0, 0)
    (kcore / "kcore").write_bytes((elf + headers).ljust(4096, b"\0") + texts)
    (kcore / "modules").write_text(f"{module.path.name} 4096 0 - Live {module.address:#x}\n" if module else "")
    (kcore / "kallsyms").write_text(symbols)


def test_code_from_a_kcore_folder(scenario, tmp_path, system):
    trace(scenario, system, "sync:100,_start tip:entry tnt:TT tip:.done tnt:T fup:.hit pgd")
    copy_kernel_as_kcore(tmp_path, system)
    assert scenario.tree() == "_start(read(entry(handle)) [interrupt])"
    scenario.assert_perf_agrees()


def trace_module(scenario, system, path):
    module = scenario.program("handler: call helper; iretq\nhelper: ret", "driver", address=MODULES)
    system.recording.map_module(path, MODULES)
    trace(scenario, system, f"sync:100,_start fup:read tip:{MODULES} tnt:T tip:read fup:read pgd")
    return module


def test_a_module_from_kcore(scenario, tmp_path, system):
    copy_kernel_as_kcore(tmp_path, system, trace_module(scenario, system, "[driver]"))
    assert (scenario.tree(), scenario.gaps()) == ("_start(read(handler(helper) [interrupt]))", {})
    scenario.assert_perf_agrees()


def test_a_module_from_its_file(scenario, tmp_path, system):
    trace_module(scenario, system, tmp_path / "driver.ko")
    (tmp_path / "driver.o").rename(tmp_path / "driver.ko")
    assert (scenario.tree(system.vmlinux),
            scenario.gaps(system.vmlinux)) == ("_start(read(handler(helper) [interrupt]))", {})
    scenario.assert_perf_agrees(system.vmlinux)


def test_patches_apply_in_order_of_time(scenario, system):
    nop, call = bytes([0x0f, 0x1f, 0x44, 0,
                       0]), b"\xe8" + struct.pack("i", system.kernel["tracer"] - system.kernel[".patched"])
    system.recording.poke(150, system.kernel["handle"], nop, call)
    system.recording.poke(250, system.kernel["handle"], call, nop)
    trace(
        scenario, system,
        "sync:100,_start tip:entry tnt:TT tip:.done tnt:T tsc:200 tip:entry tnt:TTT tip:.hit tsc:300 tip:entry "
        "tnt:TT tip:.hit fup:.hit pgd"
    )
    assert scenario.tree(
        system.vmlinux) == "_start(read(entry(handle)) entry(handle(tracer)) entry(handle) [interrupt])"
    scenario.assert_perf_agrees(system.vmlinux)


def test_code_that_the_kernel_makes(perfreel, scenario, system):
    trampoline = MODULES + 0x1000
    system.recording.kernel_symbol(50, trampoline, 3, "ftrace_trampoline")
    system.recording.poke(60, trampoline, b"", b"\x90\x48\xcf")
    trace(scenario, system, f"sync:100,_start fup:read tip:{trampoline} tip:read fup:read pgd")
    assert scenario.tree(system.vmlinux) == "_start(read(ftrace_trampoline [interrupt]))"
    assert (perfreel.summary(system.vmlinux)["instructions"], scenario.gaps(system.vmlinux)) == (3, {})
    scenario.assert_perf_agrees(system.vmlinux)


def test_only_the_kernel(scenario, system):
    trace(scenario, system, "sync:100 mode:64 pge:entry tnt:TT pgd pge:timer pgd pge:entry tnt:TT pgd")
    assert scenario.tree(system.vmlinux) == "entry(handle) timer entry(handle)"
    scenario.assert_perf_agrees(system.vmlinux)


def test_tracing_stops_while_the_thread_is_off_the_cpu(scenario, system):
    system.recording.switch(200, PID, 0)
    system.recording.switch(900, 0, PID)
    trace(
        scenario, system, "sync:100,_start tip:entry tnt:N fup:switch_stacks pgd sync:1000 mode:64 pge:.woken "
        "tip:.quick tip:.leave tip:.done tip:.back fup:.hit pgd")
    assert scenario.tree(
        system.vmlinux) == "_start(read(entry(handle(schedule(switch_stacks([off-cpu]))))) [interrupt])"
    scenario.assert_perf_agrees(system.vmlinux)


def test_threads_change_at_the_switch_instruction(scenario, system):
    system.recording.exec(30, 101, system.user)
    system.recording.switch(1000, PID, 101)
    system.recording.switch(2000, 101, PID)
    wake = "tip:.woken tip:.quick tip:.leave tip:.done tip:.back"
    trace(scenario, system,
          f"sync:100,_start tip:entry tsc:1010 tnt:N {wake} tsc:1500 tip:entry tnt:N tsc:1990 {wake} fup:.hit pgd")
    assert scenario.tree(
        system.vmlinux) == "_start(read(entry(handle(schedule(switch_stacks __switch_to([off-cpu]))))) [interrupt])"
    assert scenario.tree(
        system.vmlinux, tid=101
    ) == "_start?(read?(entry?(handle?(schedule?(__switch_to)))) entry(handle(schedule(switch_stacks __switch_to))))"


def test_threads_change_where_perf_changes_them(scenario, system):
    """perf must see the call that writes the record, and gives __switch_to's first instruction to the next thread."""
    system.recording.exec(30, 101, system.user)
    system.recording.switch(1000, PID, 101, takes=100)
    system.recording.switch(2000, 101, PID, takes=100)
    trace(
        scenario, system,
        "sync:100,_start tip:sched_yield tnt:T tsc:1010 tnt:N tip:.resumed tip:.done tip:.back tsc:1500 "
        "tip:sched_yield tnt:T tsc:2010 tnt:N tip:.resumed tip:.done tip:.back fup:.hit pgd")
    assert [tid for tid, address in scenario.listed(system.vmlinux)
            if address == system.kernel["switch_stacks"]] == [PID, 101]
    scenario.assert_perf_agrees(system.vmlinux, but_for=system.kernel["__switch_to"])


def test_threads_change_by_the_clock_where_that_instruction_is_not_seen(scenario, system):
    system.recording.exec(30, 101, system.user)
    system.recording.switch(1000, PID, 101)
    trace(scenario, system,
          "sync:100,_start tip:entry tnt:T tsc:1200 tnt:T tip:.done tsc:1500 tip:.back tsc:1800 fup:.hit pgd")
    by_thread = sorted(scenario.listed(system.vmlinux), key=lambda entry: entry[0])
    assert by_thread[-2:] == [(101, system.user[".done"]), (101, system.user[".back"])]
    assert "read" in scenario.tree(system.vmlinux, "--quick", tid=101)


def test_each_cpu_has_its_own_idle_thread(perfreel, scenario, system):
    system.recording.switch(15, PID, 0)
    system.recording.switch(15, 101, 0, cpu=1)
    system.recording.trace(encode("sync:200,entry tnt:TT fup:.leave pgd", system.kernel), cpu=1)
    trace(scenario, system, "sync:100,entry tnt:N tsc:300 fup:switch_stacks pgd")
    tracks = {piece.tid for piece in perfreel.slices(system.vmlinux)}
    assert sorted([scenario.tree(system.vmlinux, tid=tid)
                   for tid in tracks]) == sorted(["entry(handle(schedule(switch_stacks)))", "entry(handle)"])
    scenario.assert_perf_agrees(system.vmlinux)


# Generated

ADDRESS = 0x7000000


def record_with_jitdump(scenario, packets, *loads):
    """Each load is a TSC value, which is 1000 ahead of the time, a name and the code, at ADDRESS."""
    program, dump = scenario.program("_start: call *%rax; call *%rax; syscall"), scenario.folder / f"jit-{PID}.dump"
    dump.write_bytes(
        struct.pack("IIIIIIQQ", 0x4a695444, 1, 40, 62, 0, PID, 20, TIMES_ARE_TSC) + b"".join(
            struct.pack("IIQIIQQQQ", 0, 57 + len(name) + len(code), time, PID, PID, ADDRESS, ADDRESS, len(code), time) +
            name + b"\0" + code for time, name, code in loads))
    recording = scenario.begin(program, time_zero=2**64 - 1000)
    recording.map(30, PID, program, address=0x6000000, path=dump)
    recording.map(40, PID, program, address=ADDRESS, path="//anon")
    recording.build_ids = b""
    recording.trace(encode(packets, program, {"jitted": ADDRESS}))
    scenario.save(recording)


def assert_same_after_perf_inject(scenario):
    """perf reads a jitdump only to make a file of each function, and a recording that maps those."""
    tree, listed = scenario.tree(), scenario.listed()
    scenario.perf("inject", "--jit", "-o", "injected.data")
    (scenario.folder / "injected.data").rename(scenario.folder / "perf.data")
    (scenario.folder / f"jit-{PID}.dump").unlink()
    assert (scenario.tree(), scenario.listed()) == (tree, listed)
    scenario.assert_perf_agrees()


def test_code_from_a_jitdump(perfreel, scenario):
    record_with_jitdump(scenario, "sync:1100,_start tip:jitted tnt:T tip:jitted tnt:T pgd",
                        (1050, b"compiled", b"\x90\x90\xc3"))
    assert (scenario.tree(), perfreel.summary()["instructions"]) == ("_start(compiled compiled [syscall])", 9)
    assert_same_after_perf_inject(scenario)


def test_memory_that_the_jit_uses_again(perfreel, scenario):
    record_with_jitdump(scenario, "sync:1100,_start tip:jitted tnt:T tsc:1200 tip:jitted tnt:NT pgd",
                        (1050, b"first", b"\x90\x90\xc3"), (1150, b"second", b"\x74\x01\x90\x90\xc3"))
    assert (scenario.tree(), perfreel.summary()["instructions"]) == ("_start(first second [syscall])", 10)
    assert_same_after_perf_inject(scenario)


def test_the_listing_has_the_code_that_ran_just_before_the_jit_replaced_it(perfreel, scenario):
    """The second call's interpolated time is later than the new code's, but it was decoded as the old."""
    record_with_jitdump(scenario, "sync:1100,_start tip:jitted tnt:T tip:jitted tnt:T tsc:1900 pgd",
                        (1050, b"first", b"\x90\x90\xc3"), (1150, b"second", b"\x31\xc0\x31\xc0\xc3"))
    lines = perfreel("-olisting:-").stdout.splitlines()
    assert [line.split("\t")[1].rstrip("q") for line in lines if " first" in line] == ["nop", "nop", "ret"] * 2
