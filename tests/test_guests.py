"""Virtual machines in a host's trace and samples. The real perf inject adds their side-band and their clock."""
import csv
import shutil
import struct
import types

import pytest

from support import assert_loads_in_perfetto, run
from support.pt import KERNEL, Recording, encode, text_field
from support.scenario import PID

HYPERVISOR = """
_start: syscall
.back:  nop
.end:   syscall
test:   call check
.done:  hlt
check:  nop
.io:    out %al, $1
.on:    ret
"""
HOST = """
_text:  nop
_stext: nop
ioctl:  call run_vcpu
.again: jz ioctl
        sysretq
run_vcpu: vmresume
vm_exit: ret
_etext: nop
"""
GUEST = """
_text:  nop
_stext: nop; nop
entry:  call work
.leave: sysretq
work:   call probe
.worked: ret
probe:  nop
.trap:  cpuid
.past:  jz probe
        ret
timer:  call tick
.ticked: iretq
tick:   ret
sleep:  call schedule
.slept: sysretq
wait:   call schedule
.waited: sysretq
schedule: jmp __switch_to
.globl __switch_to
__switch_to: nop; ret
_etext: nop
"""
APP = """
main:   call ask
.asked: call ask
ask:    syscall
.told:  ret
"""
ENTER, EXIT = "pip:0x1000,1", "pip:0x2000,0 tip:vm_exit"
START, AGAIN, END = "sync:100,_start tip:ioctl", "tip:.again tnt:T", "tip:.again tnt:N tip:.back fup:.end pgd"
GUEST_KERNEL_MODE, GUEST_USER_MODE = 4, 5

# It begins in mid-stack, has cpuid carried out for it, is given an interrupt, and returns to user space.
VISITS = (f"{START} {ENTER} tip:probe fup:.trap {EXIT} {AGAIN} {ENTER} tip:.past fup:.past {EXIT} {AGAIN} "
          f"{ENTER} tip:timer tnt:T tip:.past tnt:N tip:.worked tip:.leave fup:.leave {EXIT} {END}")
NESTED = ("_start(ioctl(" + "run_vcpu([guest](entry?(work?(probe)))) vm_exit " * 2
          + "run_vcpu([guest](entry?(work?(probe(timer(tick)))))) vm_exit) [interrupt])")


@pytest.fixture
def machine(scenario):
    """The two kernels lie at the same address."""
    user, host = scenario.program(HYPERVISOR), scenario.program(HOST, "vmlinux", address=KERNEL)
    guest = scenario.program(GUEST, "guest-vmlinux", address=KERNEL)

    def begin(guest_pid=0, moved=0, **options):
        """perf kvm record maps the guest's kernel, under a pid if it has --guestmount. None is for perf record."""
        recording = scenario.begin(user, kernel=True, **options)
        recording.map_kernel(host)
        if guest_pid is not None:
            name = f"[guest.kernel.kallsyms{f'.{guest_pid}' * bool(guest_pid)}]_text"
            recording.add_at(1, struct.pack("iiQQQ", guest_pid, 0, KERNEL + moved, 0x1000, KERNEL + moved)
                             + text_field(name), 0, -1, misc=GUEST_KERNEL_MODE)
            recording.list_build_id(name.removesuffix("_text"), guest.build_id, GUEST_KERNEL_MODE, guest_pid)
        return recording

    def trace(packets, *programs, recording=None, **options):
        recording = recording or begin()
        recording.trace(encode(packets, guest, user, host, *programs), **options)
        scenario.save(recording)
    vmlinux = f"--vmlinux={host.path}"
    return types.SimpleNamespace(user=user, host=host, guest=guest, begin=begin, trace=trace, vmlinux=vmlinux,
                                 flags=[vmlinux, f"--guestvmlinux={guest.path}"])


def copy_proc(kernel, folder):
    folder.mkdir(parents=True)
    symbols = run("nm", "-n", "--defined-only", kernel.path).splitlines()
    (folder / "kallsyms").write_text("".join(f"{line}\n" for line in symbols if " ." not in line and line[17] in "tT"))
    (folder / "modules").touch()
    shutil.copy(kernel.path, folder / "kcore")
    return folder / "kallsyms"


def advice(perfreel, *arguments):
    return " ".join(warning["message"] for warning in perfreel.summary(*arguments)["warnings"]
                    if warning["code"] == "guest_not_decoded")


def test_without_its_code_a_guest_is_one_slice(perfreel, scenario, machine):
    machine.trace(f"{START} {ENTER} tip:probe tnt:TN tip:0x5678 fup:0x5679 {EXIT} {END}", recording=machine.begin(None))
    assert scenario.tree(machine.vmlinux) == "_start(ioctl(run_vcpu([guest]) vm_exit) [interrupt])"
    assert scenario.gaps(machine.vmlinux) == {}
    assert "--guestkallsyms" in advice(perfreel, machine.vmlinux)
    assert "--guest-data" in advice(perfreel, machine.vmlinux)
    scenario.assert_perf_agrees(machine.vmlinux)


@pytest.mark.parametrize("flag", ["guestvmlinux", "guestkallsyms", "guestmount"])
def test_a_guests_kernel_nests_under_the_vm_entry(perfreel, scenario, machine, flag):
    kallsyms = copy_proc(machine.guest, scenario.folder / f"mount/{PID}/proc")
    path = {"guestvmlinux": machine.guest.path, "guestkallsyms": kallsyms, "guestmount": kallsyms.parents[2]}[flag]
    flags = machine.vmlinux, f"--{flag}={path}"
    machine.trace(VISITS, recording=machine.begin(None))
    assert scenario.tree(*flags) == NESTED
    assert perfreel.warning_codes(*flags) == ["guest_kernel_not_placed"] * (flag == "guestvmlinux")
    machine.trace(VISITS, recording=machine.begin(PID * (flag == "guestmount")))
    assert (scenario.tree(*flags), perfreel.warning_codes(*flags)) == (NESTED, [])
    calls = perfreel.folded(*flags, "--weight=calls", "--group-by=none")
    assert sum(count for stack, count in calls.items() if "[guest];" in stack) == 2  # timer and tick
    scenario.assert_perf_agrees(*flags)


def test_a_guest_in_other_outputs(perfreel, scenario, machine):
    machine.trace(VISITS)
    perfreel(*machine.flags, "-o", "trace.pftrace")
    assert_loads_in_perfetto(scenario.folder / "trace.pftrace")
    assert scenario.tree(*machine.flags, "--function=timer") == (
        "_start(ioctl(run_vcpu([guest](entry?(work?(probe(timer(tick))))))))")
    assert "work" in scenario.tree(machine.flags[1])  # without the host's kernel
    perfreel(*machine.flags, "--sample-period=1", "-o", "perfdata:samples.data")
    assert perfreel.folded("samples.data", machine.vmlinux, "--group-by=none").keys() == {
        "_start", "_start;ioctl", "_start;ioctl;run_vcpu", "_start;ioctl;vm_exit"}


@pytest.mark.parametrize("selection", [[], ["--function=work"], ["--hide=entry", "--hide=ioctl"]])
def test_a_guests_call_lasts_through_vm_exits(perfreel, machine, selection):
    machine.trace(f"{START} {ENTER} tip:entry fup:.trap {EXIT} tsc:200 {AGAIN} tsc:5100 {ENTER} tip:.past tnt:N "
                  f"tip:.worked tip:.leave fup:.leave {EXIT} {END}")
    rows = csv.DictReader(perfreel(*machine.flags, *selection, "-ocsv:-").stdout.splitlines())
    work = next(row for row in rows if row["function"] == "work")
    assert (int(work["calls"]), round(int(work["max_ns"]), -3)) == (1, 5000)
    assert int(work["total"]) < 200


def test_user_space_without_side_band_is_passed_over(perfreel, scenario, machine):
    machine.trace(f"{START} {ENTER} tip:0x401000 tnt:TN tip:entry tnt:NTT tip:0x401002 tnt:T fup:0x401002 tip:timer "
                  f"tnt:T tip:0x401002 fup:0x401002 {EXIT} {END}")
    assert scenario.tree(*machine.flags) == (
        "_start(ioctl(run_vcpu([guest](entry(work(probe)) timer(tick))) vm_exit) [interrupt])")
    assert scenario.gaps(*machine.flags) == {}
    assert "--guest-data" in advice(perfreel, *machine.flags)
    assert "--guestkallsyms" not in advice(perfreel, *machine.flags)


def test_an_unknown_thread_does_not_take_over_the_last_ones_stack(scenario, machine):
    machine.trace(f"{START} {ENTER} tip:sleep tip:.waited fup:.waited {EXIT} {END}")
    assert "[guest](sleep(schedule __switch_to) wait?(__switch_to))" in scenario.tree(*machine.flags)
    scenario.assert_perf_agrees(*machine.flags)


def test_a_guest_that_runs_its_hypervisors_code(perfreel, scenario, machine):
    machine.trace(f"{START} {ENTER} tip:test fup:.io {EXIT} {AGAIN} {ENTER} tip:.on tip:.done fup:.done {EXIT} {END}",
                  recording=machine.begin(None))
    assert scenario.tree(machine.vmlinux, "--guest-code") == (
        "_start(ioctl(run_vcpu([guest](test(check))) vm_exit run_vcpu([guest](test(check))) vm_exit) [interrupt])")
    assert perfreel.warning_codes(machine.vmlinux, "--guest-code") == []
    scenario.assert_perf_agrees(machine.vmlinux, "--guest-code")


def test_gaps_in_a_guest(scenario, machine):
    machine.trace(f"{START} {ENTER} tip:entry tnt:T ovf fup:.worked tip:.leave fup:.leave {EXIT} {AGAIN} {ENTER} "
                  f"tip:.leave ovf psb tsc:200 pip:0x2000,0 mode:64 fup:.again psbend tnt:N tip:.back fup:.end pgd")
    assert "[guest](entry(work(probe([gap]))))" in scenario.tree(*machine.flags)
    assert scenario.tree(*machine.flags).endswith("[gap])) [interrupt])")
    assert scenario.gaps(*machine.flags) == {"overflow": 2, "lost": 1}


def test_damage_in_code_that_is_passed_over(scenario, machine):
    machine.trace(f"{START} {ENTER} tip:probe tip tnt:T fup:probe {EXIT} {END}")
    assert scenario.tree(machine.vmlinux) == "_start(ioctl(run_vcpu([guest]) vm_exit) [interrupt])"


# The clock

OFFSET = -0x123456789abc


def stamp(time, label, is_guest, offset=OFFSET):
    """A PSB+ at a time of the host's. A crystal tick is 100 ns."""
    return (f"psb tsc:{(time + offset * is_guest) % 2**56} tma:{time // 100 % 2**16},{time % 100} vmcs:0x5000 "
            f"pip:0x1000,{is_guest} mode:64 fup:{label} psbend")


def ticks(start, end):
    """Enough MTC packets to follow the crystal clock."""
    return " ".join(f"mtc:{tick % 256}" for tick in range(start // 100 + 100, end // 100, 100))


def long_visit(offset=OFFSET):
    """The guest runs for longer than the crystal clock takes to wrap round, and across several chunks."""
    padding = f"raw:{'00' * 70000}"
    return [f"{stamp(1000, '_start', 0)} tip:ioctl {ENTER} tip:probe",
            f"{ticks(1000, 8000000)} {padding}",
            f"{stamp(8000042, 'probe', 1, offset)} fup:probe tip:timer tnt:T tip:probe "
            f"{ticks(8000000, 8100000)} {padding}",
            f"{stamp(8100077, 'probe', 1, offset)} fup:probe tip:timer tnt:T tip:probe {ticks(8100000, 8200000)} "
            f"fup:probe {EXIT} {stamp(8200000, 'vm_exit', 0)} {END}"]


def timer_starts(perfreel, *arguments):
    slices = perfreel.slices(*arguments)
    return [piece.start - slices[0].start + perfreel.summary(*arguments)["start_ns"]
            for piece in slices if piece.name == "timer"]


@pytest.mark.parametrize("offset", [OFFSET, -OFFSET, 0])
def test_a_guests_timestamps_are_put_on_the_hosts_clock(perfreel, scenario, machine, offset):
    machine.trace(" ".join(long_visit(offset)), recording=machine.begin(terms="tsc branch mtc"), reference=9000000)
    assert timer_starts(perfreel, *machine.flags) == [8000042, 8100077]
    assert scenario.tree(*machine.flags) == (
        "_start(ioctl(run_vcpu([guest](probe(timer(tick) timer(tick)))) vm_exit) [interrupt])")
    before = perfreel.slices(*machine.flags)
    scenario.perf("inject", "--vm-time-correlation", "--force")
    assert perfreel.slices(*machine.flags) == before
    theirs = scenario.perf_script(*machine.flags, "--itrace=i1i", "--ns", "-F", "time,ip").splitlines()
    assert [time for time, address in map(str.split, theirs) if int(address, 16) == machine.guest["timer"]] == [
        "0.008000042:", "0.008100077:"]


def test_a_trace_that_begins_in_a_guest(perfreel, scenario, machine):
    machine.trace(" ".join(long_visit()[2:]), recording=machine.begin(terms="tsc branch mtc"), reference=9000000)
    assert timer_starts(perfreel, *machine.flags) == [8000042, 8100077]
    assert scenario.tree(machine.vmlinux) == "[guest] _start?(ioctl?(vm_exit) [interrupt])"


def test_without_a_crystal_clock_a_guests_times_stay_within_its_visit(perfreel, machine):
    guest_stamps = [f"psb tsc:{(time + OFFSET) % 2**56} pip:0x1000,1 mode:64 fup:probe psbend fup:probe tip:timer "
                    "tnt:T tip:probe" for time in (3000, 5000)]
    machine.trace(f"{START} {ENTER} tip:probe {' '.join(guest_stamps)} fup:probe {EXIT} tsc:9000 {END}")
    first, second = timer_starts(perfreel, *machine.flags)
    assert 100 <= first and second == first + 2000 <= 9000


# Side-band


@pytest.fixture
def injected(scenario, machine):
    """inject(packets for each CPU, the guest's switches): the threads PID and PID + 1 run the guest's two CPUs, and
    it has the processes PID and 7, which run two programs at the address of the hypervisor."""
    root = scenario.folder / f"mount/{PID}"
    (root / "bin").mkdir(parents=True)
    app = scenario.program(APP, root / "bin/app")
    tool = scenario.program("idle: nop\nserve: call *%rax\n.served: nop\nreply: syscall\n.sent: ret", root / "bin/tool")
    copy_proc(machine.guest, root / "proc")

    def inject(traces, switches):
        inside = Recording(kernel=True)
        del inside.records[1]  # it has no trace
        inside.map_kernel(machine.guest)
        for pid, program in [(PID, app), (7, tool)]:
            inside.add_at(3, struct.pack("ii", pid, pid) + text_field(program.path.name), 1, pid)
            inside.map(1, pid, program, path=f"/bin/{program.path.name}")
        for time, old, new, cpu in switches:
            inside.switch(time, old, new, cpu)
        inside.write(scenario.folder / "guest.data")

        recording = machine.begin(None)
        for cpu in range(2):
            recording.add_at(3, struct.pack("ii", PID, PID + cpu) + text_field(f"CPU {cpu}/KVM"), 21, PID, PID + cpu)
        recording.add_at(15, struct.pack("ii", PID, PID + 1), 22, 0, cpu=1, misc=1 << 13)
        recording.add_at(15, struct.pack("ii", 0, 0), 22, PID, PID + 1, cpu=1)
        recording.add(82, b"")
        for cpu, packets in enumerate(traces):
            recording.trace(encode(packets, machine.guest, machine.user, machine.host, app, tool), cpu)
        scenario.save(recording)
        scenario.perf("inject", f"--guestmount={root.parent}", f"--guest-data=guest.data,{PID}", "-o", "injected.data")
        (scenario.folder / "injected.data").rename(scenario.folder / "perf.data")
        return machine.vmlinux, f"--guestmount={root.parent}"
    return inject


def assert_perf_runs_same_code(scenario, *flags):
    """perf gives a guest's instructions the guest's thread ids."""
    theirs = scenario.perf_script("--itrace=i1i", "-F", "event,ip", *flags).split()[1::2]
    assert sorted(int(address, 16) for address in theirs) == sorted(address for _, address in scenario.listed(*flags))


def test_user_space_from_injected_side_band(perfreel, scenario, injected):
    flags = injected([f"{START} {ENTER} tip:main tip:sleep tsc:210 tip:.waited tip:.sent tip:.served fup:.served "
                      f"{EXIT} {END}"], [(30, 0, PID, 0), (200, PID, 7, 0)])
    assert scenario.tree(*flags) == (
        "_start(ioctl(run_vcpu([guest]([thread app](main(ask(sleep(schedule __switch_to)))) "
        "[thread tool](serve?(reply?(wait?(__switch_to)))))) vm_exit) [interrupt])")
    assert perfreel.warning_codes(*flags) == []
    assert {stack.split(";")[0] for stack in perfreel.folded(*flags)} == {"CPU 0/KVM"}
    assert "--guestmount" in str(perfreel.summary(flags[0])["warnings"])
    assert_perf_runs_same_code(scenario, *flags)


def test_a_guests_thread_takes_its_stack_to_another_cpu(scenario, injected):
    flags = injected([
        f"{START} {ENTER} tip:main tip:sleep tsc:210 tip:.waited fup:.waited {EXIT} {END}",
        f"sync:50,_start tip:ioctl {ENTER} tip:serve tip:reply tip:wait tsc:410 tip:.slept fup:.slept {EXIT} {END}",
    ], [(30, 0, PID, 0), (30, 0, 7, 1), (200, PID, 0, 0), (400, 7, PID, 1)])
    assert "[thread app](main(ask(sleep(__switch_to))))" in scenario.tree(*flags, tid=PID + 1)


# Samples


def test_a_guests_samples(perfreel, scenario, machine):
    recording = machine.begin()
    del recording.records[1]  # it has no trace
    recording.sample(100, PID, machine.guest["probe"], misc=GUEST_KERNEL_MODE)
    recording.sample(200, PID, machine.user["check"], misc=GUEST_USER_MODE)
    recording.sample(300, PID, machine.host["ioctl"], misc=1)
    scenario.save(recording)

    def stacks(*flags):
        return perfreel.folded(machine.vmlinux, "--weight=samples", "--group-by=none", *flags)
    assert stacks() == {"[guest]": 2, "ioctl": 1}
    assert "--guestkallsyms" in advice(perfreel, machine.vmlinux)
    assert stacks("--guest-code") == {"[guest]": 1, "[guest];check": 1, "ioctl": 1}
    kallsyms = copy_proc(machine.guest, scenario.folder / f"mount/{PID}/proc")
    for flag in f"--guestmount={scenario.folder}/mount", machine.flags[1], f"--guestkallsyms={kallsyms}":
        assert stacks(flag) == {"[guest]": 1, "[guest];probe": 1, "ioctl": 1}
    assert scenario.perf_script(flag, "-F", "ip,sym").split()[1] == "probe"


def test_a_guests_kernel_that_its_boot_moved(perfreel, scenario, machine):
    """Its build id has the same name as the host's."""
    moved, module = 0x2000000, 0xffffffffc0001000
    recording = machine.begin(moved=moved)
    del recording.records[1]
    recording.list_build_id("[kernel.kallsyms]", machine.guest.build_id, GUEST_KERNEL_MODE)
    recording.sample(100, PID, machine.guest["probe"] + moved, misc=GUEST_KERNEL_MODE)
    recording.sample(200, PID, module + 4, misc=GUEST_KERNEL_MODE)
    recording.sample(300, PID, machine.host["ioctl"], misc=1)
    scenario.save(recording)
    (scenario.folder / "symbols").write_text(f"{KERNEL + moved:x} T _text\n{module:x} t transmit\t[virtio_net]\n")
    flags = *machine.flags, "--guestkallsyms=symbols", "--weight=samples", "--group-by=none"
    assert perfreel.folded(*flags) == {"[guest];probe": 1, "[guest];transmit": 1, "ioctl": 1}
    assert perfreel.warning_codes(*flags) == []
    assert "unusable_file" in perfreel.warning_codes(f"--guestvmlinux={machine.host.path}")
