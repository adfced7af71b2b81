"""Traces that go through the kernel, and code that is in no ordinary file."""
import struct

from support import run
from support.pt import KERNEL, encode
from support.scenario import PID, Scenario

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
enter_guest: vmresume
vm_exit: ret
run_guest: call enter_guest
.ran:   sysretq
_etext: nop
"""


class Kernel(Scenario):
    def setUp(self):
        super().setUp()
        self.user, self.kernel = self.program(USER), self.program(VMLINUX, "vmlinux", address=KERNEL)
        self.recording = self.begin(self.user, kernel=True)
        self.recording.map_kernel(self.kernel)
        self.vmlinux = f"--vmlinux={self.kernel.path}"

    def trace(self, packets):
        self.recording.trace(encode(packets, self.user, self.kernel))
        self.save(self.recording)

    def test_system_calls_and_interrupts_nest_on_the_users_stack(self):
        self.trace("sync:100,_start tip:entry fup:handle tip:timer tip:handle tnt:TT tip:.done tnt:T fup:.hit tip:timer tip:.hit fup:.hit pgd")
        self.assertEqual(self.tree(self.vmlinux), "_start(read(entry(handle(timer))) timer [interrupt])")
        self.assertEqual(self.gaps(self.vmlinux), {})
        self.assert_perf_agrees(self.vmlinux)

    def test_without_kernel_code_the_user_half_converts(self):
        self.trace("sync:100,_start tip:entry tnt:TT tsc:200 tip:tracer tip:.done tnt:T fup:.hit tip:timer tip:.hit fup:.hit pgd")
        self.assertEqual(self.tree(), "_start(read([syscall]) [interrupt] [interrupt])")
        self.assertEqual(self.gaps(), {"missing_code": 2})
        self.assertIn("--kcore", self.perfreel("-ofolded:-").stderr)

    def copy_kernel_as_kcore(self, module=None):
        """Makes the recording a folder, as perf record --kcore does."""
        (self.folder / "perf.data").rename(self.folder / "data")
        kcore = self.folder / "perf.data/kcore_dir"
        kcore.mkdir(parents=True)
        (self.folder / "data").rename(self.folder / "perf.data/data")
        parts, headers, texts, symbols = [self.kernel] + [module] * bool(module), b"", b"", ""
        for part in parts:
            run("objcopy", "-Obinary", "-j.text", part.path, self.folder / "text")
            headers += struct.pack("IIQQQQQQ", 1, 7, 4096 + len(texts), part.address, 0, 4096, 4096, 4096)
            texts += (self.folder / "text").read_bytes().ljust(4096, b"\0")
            owner = "" if part is self.kernel else f"\t[{part.path.name}]"
            symbols += "".join(f"{address:x} T {name}{owner}\n" for name, address in part.items() if name in part.functions)
            part.path.unlink()
        elf = struct.pack("16sHHIQQQIHHHHHH", b"\x7fELF\2\1\1", 4, 62, 1, 0, 64, 0, 0, 64, 56, len(parts), 0, 0, 0)
        (kcore / "kcore").write_bytes((elf + headers).ljust(4096, b"\0") + texts)
        (kcore / "modules").write_text(f"{module.path.name} 4096 0 - Live {module.address:#x}\n" if module else "")
        (kcore / "kallsyms").write_text(symbols)

    def test_code_from_a_kcore_folder(self):
        self.trace("sync:100,_start tip:entry tnt:TT tip:.done tnt:T fup:.hit pgd")
        self.copy_kernel_as_kcore()
        self.assertEqual(self.tree(), "_start(read(entry(handle)) [interrupt])")
        self.assert_perf_agrees()

    def trace_module(self, path):
        module = self.program("handler: call helper; iretq\nhelper: ret", "driver", address=MODULES)
        self.recording.map_module(path, MODULES)
        self.trace(f"sync:100,_start fup:read tip:{MODULES} tnt:T tip:read fup:read pgd")
        return module

    def test_a_module_from_kcore(self):
        self.copy_kernel_as_kcore(self.trace_module("[driver]"))
        self.assertEqual((self.tree(), self.gaps()), ("_start(read(handler(helper) [interrupt]))", {}))
        self.assert_perf_agrees()

    def test_a_module_from_its_file(self):
        self.trace_module(self.folder / "driver.ko")
        (self.folder / "driver.o").rename(self.folder / "driver.ko")
        self.assertEqual((self.tree(self.vmlinux), self.gaps(self.vmlinux)), ("_start(read(handler(helper) [interrupt]))", {}))
        self.assert_perf_agrees(self.vmlinux)

    def test_patches_apply_in_order_of_time(self):
        nop, call = bytes([0x0f, 0x1f, 0x44, 0, 0]), b"\xe8" + struct.pack("i", self.kernel["tracer"] - self.kernel[".patched"])
        self.recording.poke(150, self.kernel["handle"], nop, call)
        self.recording.poke(250, self.kernel["handle"], call, nop)
        self.trace("sync:100,_start tip:entry tnt:TT tip:.done tnt:T tsc:200 tip:entry tnt:TTT tip:.hit tsc:300 tip:entry tnt:TT tip:.hit fup:.hit pgd")
        self.assertEqual(self.tree(self.vmlinux), "_start(read(entry(handle)) entry(handle(tracer)) entry(handle) [interrupt])")
        self.assert_perf_agrees(self.vmlinux)

    def test_code_that_the_kernel_makes(self):
        trampoline = MODULES + 0x1000
        self.recording.kernel_symbol(50, trampoline, 3, "ftrace_trampoline")
        self.recording.poke(60, trampoline, b"", b"\x90\x48\xcf")
        self.trace(f"sync:100,_start fup:read tip:{trampoline} tip:read fup:read pgd")
        self.assertEqual(self.tree(self.vmlinux), "_start(read(ftrace_trampoline [interrupt]))")
        self.assertEqual((self.summary(self.vmlinux)["instructions"], self.gaps(self.vmlinux)), (3, {}))
        self.assert_perf_agrees(self.vmlinux)

    def test_only_the_kernel(self):
        self.trace("sync:100 mode:64 pge:entry tnt:TT pgd pge:timer pgd pge:entry tnt:TT pgd")
        self.assertEqual(self.tree(self.vmlinux), "entry(handle) timer entry(handle)")
        self.assert_perf_agrees(self.vmlinux)

    def test_tracing_stops_while_the_thread_is_off_the_cpu(self):
        self.recording.switch(200, PID, 0)
        self.recording.switch(900, 0, PID)
        self.trace("sync:100,_start tip:entry tnt:N fup:switch_stacks pgd sync:1000 mode:64 pge:.woken "
                   "tip:.quick tip:.leave tip:.done tip:.back fup:.hit pgd")
        self.assertEqual(self.tree(self.vmlinux), "_start(read(entry(handle(schedule(switch_stacks([off-cpu]))))) [interrupt])")
        self.assert_perf_agrees(self.vmlinux)

    def test_threads_change_at_the_switch_instruction(self):
        self.recording.exec(30, 101, self.user)
        self.recording.switch(1000, PID, 101)
        self.recording.switch(2000, 101, PID)
        wake = "tip:.woken tip:.quick tip:.leave tip:.done tip:.back"
        self.trace(f"sync:100,_start tip:entry tsc:1010 tnt:N {wake} tsc:1500 tip:entry tnt:N tsc:1990 {wake} fup:.hit pgd")
        self.assertEqual(self.tree(self.vmlinux), "_start(read(entry(handle(schedule(switch_stacks __switch_to([off-cpu]))))) [interrupt])")
        self.assertEqual(self.tree(self.vmlinux, tid=101),
                         "_start?(read?(entry?(handle?(schedule?(__switch_to)))) entry(handle(schedule(switch_stacks __switch_to))))")

    def test_threads_change_where_perf_changes_them(self):
        """perf needs to see the call that writes the record, and gives the first instruction of __switch_to to the next thread."""
        self.recording.exec(30, 101, self.user)
        self.recording.switch(1000, PID, 101, takes=100)
        self.recording.switch(2000, 101, PID, takes=100)
        self.trace("sync:100,_start tip:sched_yield tnt:T tsc:1010 tnt:N tip:.resumed tip:.done tip:.back tsc:1500 "
                   "tip:sched_yield tnt:T tsc:2010 tnt:N tip:.resumed tip:.done tip:.back fup:.hit pgd")
        self.assertEqual([tid for tid, address in self.listed(self.vmlinux) if address == self.kernel["switch_stacks"]], [PID, 101])
        self.assert_perf_agrees(self.vmlinux, but_for=self.kernel["__switch_to"])

    def test_threads_change_by_the_clock_where_that_instruction_is_not_seen(self):
        self.recording.exec(30, 101, self.user)
        self.recording.switch(1000, PID, 101)
        self.trace("sync:100,_start tip:entry tnt:T tsc:1200 tnt:T tip:.done tsc:1500 tip:.back tsc:1800 fup:.hit pgd")
        self.assertEqual(self.listed(self.vmlinux)[-2:], [(101, self.user[".done"]), (101, self.user[".back"])])
        self.assertIn("read", self.tree(self.vmlinux, "--quick", tid=101))

    def test_each_cpu_has_its_own_idle_thread(self):
        self.recording.switch(15, PID, 0)
        self.recording.switch(15, 101, 0, cpu=1)
        self.recording.trace(encode("sync:200,entry tnt:TT fup:.leave pgd", self.kernel), cpu=1)
        self.trace("sync:100,entry tnt:N tsc:300 fup:switch_stacks pgd")
        tracks = {piece.tid for piece in self.slices(self.vmlinux)}
        self.assertCountEqual([self.tree(self.vmlinux, tid=tid) for tid in tracks], ["entry(handle(schedule(switch_stacks)))", "entry(handle)"])
        self.assert_perf_agrees(self.vmlinux)

    def test_a_guest(self):
        self.trace("sync:100,_start tip:run_guest pip:0x1000,1 tip:0x1234 tnt:TN tip:0x5678 fup:0x5679 pip:0x2000,0 tip:vm_exit tip:.ran tip:.done tip:.back fup:.hit pgd")
        self.assertEqual(self.tree(self.vmlinux), "_start(read(run_guest(enter_guest([guest]) vm_exit)) [interrupt])")
        self.assertEqual(self.gaps(self.vmlinux), {})
        self.assertIn("guest_not_decoded", self.warning_codes(self.vmlinux))
        self.assert_perf_agrees(self.vmlinux)


class Generated(Scenario):
    ADDRESS = 0x7000000

    def record_with_jitdump(self, packets, *loads):
        """Each load is a TSC value, which is 1000 ahead of the time, a name and the code, at ADDRESS."""
        program, dump = self.program("_start: call *%rax; call *%rax; syscall"), self.folder / f"jit-{PID}.dump"
        dump.write_bytes(struct.pack("IIIIIIQQ", 0x4a695444, 1, 40, 62, 0, PID, 20, TIMES_ARE_TSC) + b"".join(
            struct.pack("IIQIIQQQQ", 0, 57 + len(name) + len(code), time, PID, PID, self.ADDRESS, self.ADDRESS, len(code), time)
            + name + b"\0" + code for time, name, code in loads))
        recording = self.begin(program, time_zero=2**64 - 1000)
        recording.map(30, PID, program, address=0x6000000, path=dump)
        recording.map(40, PID, program, address=self.ADDRESS, path="//anon")
        recording.build_ids = b""
        recording.trace(encode(packets, program, {"jitted": self.ADDRESS}))
        self.save(recording)

    def assert_same_after_perf_inject(self):
        """perf reads a jitdump only to make a file of each function, and a recording that maps those."""
        tree, listed = self.tree(), self.listed()
        self.perf("inject", "--jit", "-o", "injected.data")
        (self.folder / "injected.data").rename(self.folder / "perf.data")
        (self.folder / f"jit-{PID}.dump").unlink()
        self.assertEqual((self.tree(), self.listed()), (tree, listed))
        self.assert_perf_agrees()

    def test_code_from_a_jitdump(self):
        self.record_with_jitdump("sync:1100,_start tip:jitted tnt:T tip:jitted tnt:T pgd", (1050, b"compiled", b"\x90\x90\xc3"))
        self.assertEqual((self.tree(), self.summary()["instructions"]), ("_start(compiled compiled [syscall])", 9))
        self.assert_same_after_perf_inject()

    def test_memory_that_the_jit_uses_again(self):
        self.record_with_jitdump("sync:1100,_start tip:jitted tnt:T tsc:1200 tip:jitted tnt:NT pgd",
                                 (1050, b"first", b"\x90\x90\xc3"), (1150, b"second", b"\x74\x01\x90\x90\xc3"))
        self.assertEqual((self.tree(), self.summary()["instructions"]), ("_start(first second [syscall])", 10))
        self.assert_same_after_perf_inject()
