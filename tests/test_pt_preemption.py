"""A traced kernel may switch threads anywhere: as a system call begins or ends, and while a thread exits."""
import struct

import pytest

from support.pt import KERNEL, encode
from support.scenario import PID

USER = """
_start: call read
.back:  nop
.end:   syscall
read:   nop
.again: syscall
.done:  ret
handler: ret
restorer: syscall
"""
VMLINUX = """
_text:  nop
_stext: nop
entry:  jz .dispatch
        call schedule
.dispatch: call __x64_sys_read
.called: jz .leave
        call schedule
.leave: sysretq
__x64_sys_read: jmp __x86_return_thunk
fault:  call schedule
.mended: iretq
schedule: call switch_stacks
.woken: ret
switch_stacks: mov (%rsi), %rsp
        jmp __switch_to
.globl __switch_to
__switch_to: nop; ret
sched_in: nop
.traced: nop
.patched: ret
trap:   iretq
ret_from_fork: call schedule
.forked: sysretq
finish: call __x86_indirect_thunk_rax
.finished: ret
__x86_indirect_thunk_rax: call .replace
.trap:  pause; lfence; jmp .trap
.replace: mov %rax, (%rsp)
        jmp __x86_return_thunk
__x86_return_thunk: nop
.returns: ret
_etext: nop
"""
REAPED = -1
AWAY = "fup:switch_stacks pgd sync:1000 mode:64 pge:.traced tip:.woken"  # tracing goes on in another function
SWITCHED = "schedule(switch_stacks([off-cpu]) sched_in)"


class Machine:
    def __init__(self, scenario):
        self.scenario = scenario
        self.user, self.kernel = scenario.program(USER), scenario.program(VMLINUX, "vmlinux", address=KERNEL)
        self.recording = scenario.begin(self.user, kernel=True)
        self.recording.map_kernel(self.kernel)

    def leave_the_cpu(self):
        """The switches that go with AWAY."""
        self.recording.switch(200, PID, 0, preempts=True)
        self.recording.switch(900, 0, PID)

    def trace(self, packets, cpu=0):
        self.recording.trace(encode(packets, self.user, self.kernel), cpu=cpu)
        self.scenario.save(self.recording)

    def tree(self, tid=PID):
        return self.scenario.tree(f"--vmlinux={self.kernel.path}", tid=tid)

    def threads_at(self, address):
        return [tid for tid, at in self.scenario.listed(f"--vmlinux={self.kernel.path}") if at == address]


@pytest.fixture
def machine(scenario):
    return Machine(scenario)


def test_a_system_call_that_is_preempted_before_its_dispatch_has_its_name(machine):
    machine.leave_the_cpu()
    machine.trace(f"sync:100,_start tip:entry tnt:N {AWAY} tip:.dispatch tnt:TT tip:.done fup:.done pgd")
    assert machine.tree() == f"_start(read([syscall read](entry({SWITCHED} __x64_sys_read)) [interrupt]))"


def test_a_system_call_that_sleeps_and_is_restarted_stays_one_slice(machine):
    machine.leave_the_cpu()
    machine.trace(f"sync:100,_start tip:entry tnt:TTN {AWAY} tip:.leave tip:.again fup:.again pgd")
    assert machine.tree() == f"_start(read([syscall read](entry(__x64_sys_read {SWITCHED})) [interrupt]))"


def test_sigreturn_that_is_preempted_stays_under_the_restorer(machine):
    machine.leave_the_cpu()
    machine.trace("sync:100,_start fup:.again pgd pge:handler tip:restorer tip:entry "
                  f"tnt:TTN {AWAY} tip:.leave tip:.again fup:.again pgd")
    assert f"restorer([syscall read](entry(__x64_sys_read {SWITCHED}))) [interrupt]" in machine.tree()


def test_a_function_that_is_preempted_in_its_return_thunk_keeps_its_frame(machine):
    machine.leave_the_cpu()
    machine.trace(f"sync:100,_start tip:entry tnt:T fup:.returns tip:fault {AWAY} tip:.mended "
                  "tip:.returns tip:.called tnt:T tip:.done fup:.done pgd")
    assert machine.tree() == f"_start(read([syscall read](entry(__x64_sys_read(fault({SWITCHED})))) [interrupt]))"


def test_a_child_does_not_start_on_its_parents_frames_in_the_kernel(machine):
    machine.recording.fork(150, PID, 101)
    machine.recording.switch(200, PID, 101)
    machine.trace(f"sync:100 mode:64 pge:fault {AWAY} tip:.forked pgd")
    assert machine.tree(101) == "ret_from_fork?(schedule?(sched_in))"


def tree_of_a_child(machine, packets):
    """Its callers in the kernel are known only by the returns after `packets`."""
    machine.recording.fork(150, PID, 101)
    machine.recording.switch(200, PID, 101)
    machine.trace(f"sync:100,_start tip:entry tnt:N fup:switch_stacks pgd {packets} tip:.woken tip:.forked tip:.done "
                  "fup:.done pgd")
    return machine.tree(101)


def test_a_sync_point_inside_a_retpoline_does_not_hide_callers(machine):
    assert tree_of_a_child(machine, "sync:1000,finish sync:1100,.replace tip:sched_in tip:.finished") == (
        "_start(read(ret_from_fork?(schedule?(finish(sched_in))) [interrupt]))")


def test_a_breakpoint_that_stands_in_for_patched_code_does_not_hide_callers(machine):
    assert tree_of_a_child(machine, "sync:1000,sched_in fup:.traced tip:trap tip:.patched") == (
        "_start(read(ret_from_fork?(schedule?(sched_in(trap))) [interrupt]))")


def test_a_thread_that_is_reaped_while_preempted_runs_to_its_end(machine):
    for pid in [101, 102]:
        machine.recording.exec(30, pid, machine.user)
    machine.recording.exit(500, PID)
    machine.recording.switch(1000, PID, 101, preempts=True)
    machine.recording.switch(2000, 101, REAPED)
    machine.recording.switch(3000, REAPED, 102)
    sleep = "tip:entry tnt:TTN"
    machine.trace(f"sync:100,_start tip:entry tnt:T tsc:1010 tnt:TN tip:.woken tip:.leave tip:.again tsc:2010 {sleep} "
                  "tip:.woken tip:.dispatch tnt:T tsc:3010 tnt:N tip:.woken tip:.leave tip:.done fup:.done pgd")
    assert machine.threads_at(machine.kernel[".woken"]) == [101, PID, 102]
    assert "__switch_to([off-cpu])" in machine.tree()


def test_a_slow_switch_is_not_taken_for_the_next_one(machine):
    """The trace is first read between the switch's two records, and nearer to the next switch than to the first."""
    machine.recording.exec(30, 101, machine.user)
    machine.recording.switch(1000, PID, 101, takes=3100)
    machine.recording.switch(5000, 101, PID)
    machine.trace("sync:4000,switch_stacks tip:.woken tip:.leave tip:.done fup:.done pgd")
    assert machine.threads_at(machine.kernel["switch_stacks"]) == [PID]
    assert machine.threads_at(machine.kernel[".woken"]) == [101]


@pytest.mark.parametrize("is_first", [False, True])
def test_a_switch_that_the_clock_has_not_reached_is_not_taken_for_the_last_one(machine, is_first):
    machine.recording.exec(30, 101, machine.user)
    if is_first:
        machine.recording.add_at(12, struct.pack("ii", 101, 101), 1100, 101, cpu=1, event="pt")  # ITRACE_START
    else:
        machine.recording.switch(1000, 0, 101, cpu=1, takes=100)
    machine.recording.switch(1500, 101, PID, cpu=1, takes=100)
    machine.trace("sync:1150,switch_stacks tip:.woken tip:.leave tip:.done fup:.done pgd", cpu=1)
    assert machine.threads_at(machine.kernel["switch_stacks"]) == [101]
    assert machine.threads_at(machine.kernel[".woken"]) == [PID]
