"""Traces that go through the kernel, and code that is in no ordinary file."""
import struct

from support import run
from support.pt import KERNEL, encode
from support.scenario import PID, Scenario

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
__switch_to: nop; ret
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

    def test_code_from_a_kcore_folder(self):
        self.trace("sync:100,_start tip:entry tnt:TT tip:.done tnt:T fup:.hit pgd")
        kcore = self.folder / "run/kcore_dir"
        kcore.mkdir(parents=True)
        (self.folder / "perf.data").rename(self.folder / "run/data")
        run("objcopy", "-Obinary", "-j.text", self.kernel.path, self.folder / "text")
        text = (self.folder / "text").read_bytes()
        (kcore / "kcore").write_bytes(
            struct.pack("16sHHIQQQIHHHHHH", b"\x7fELF\2\1\1", 4, 62, 1, 0, 64, 0, 0, 64, 56, 1, 0, 0, 0)
            + struct.pack("IIQQQQQQ", 1, 7, 120, KERNEL, 0, len(text), len(text), 4096) + text)
        (kcore / "modules").write_text("")
        (kcore / "kallsyms").write_text("".join(f"{address:x} T {name}\n" for name, address in self.kernel.items() if name[0] != "."))
        self.kernel.path.unlink()
        self.assertEqual(self.tree("run"), "_start(read(entry(handle)) [interrupt])")

    def test_patches_apply_in_order_of_time(self):
        nop, call = bytes([0x0f, 0x1f, 0x44, 0, 0]), b"\xe8" + struct.pack("i", self.kernel["tracer"] - self.kernel[".patched"])
        self.recording.poke(150, self.kernel["handle"], nop, call)
        self.recording.poke(250, self.kernel["handle"], call, nop)
        self.trace("sync:100,_start tip:entry tnt:TT tip:.done tnt:T tsc:200 tip:entry tnt:TTT tip:.hit tsc:300 tip:entry tnt:TT tip:.hit fup:.hit pgd")
        self.assertEqual(self.tree(self.vmlinux), "_start(read(entry(handle)) entry(handle(tracer)) entry(handle) [interrupt])")
        self.assert_perf_agrees(self.vmlinux)

    def test_code_that_the_kernel_makes(self):
        trampoline = 0xffffffffc0000000
        self.recording.kernel_symbol(50, trampoline, 3, "ftrace_trampoline")
        self.recording.poke(60, trampoline, b"", b"\x90\x48\xcf")
        self.trace(f"sync:100,_start fup:read tip:{trampoline} tip:read fup:read pgd")
        self.assertEqual(self.tree(self.vmlinux), "_start(read(ftrace_trampoline [interrupt]))")
        self.assertEqual((self.summary(self.vmlinux)["instructions"], self.gaps(self.vmlinux)), (3, {}))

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

    def test_threads_change_at_the_switch_instruction(self):
        self.recording.exec(30, 101, self.user)
        self.recording.switch(1000, PID, 101)
        self.recording.switch(2000, 101, PID)
        wake = "tip:.woken tip:.quick tip:.leave tip:.done tip:.back"
        self.trace(f"sync:100,_start tip:entry tsc:1010 tnt:N {wake} tsc:1500 tip:entry tnt:N tsc:1990 {wake} fup:.hit pgd")
        self.assertEqual(self.tree(self.vmlinux), "_start(read(entry(handle(schedule(switch_stacks __switch_to([off-cpu]))))) [interrupt])")
        self.assertEqual(self.tree(self.vmlinux, tid=101),
                         "_start?(read?(entry?(handle?(schedule?(__switch_to)))) entry(handle(schedule(switch_stacks __switch_to))))")

    def test_a_guest(self):
        self.trace("sync:100,_start tip:run_guest pip:0x1000,1 tip:0x1234 tnt:TN tip:0x5678 fup:0x5679 pip:0x2000,0 tip:vm_exit tip:.ran tip:.done tip:.back fup:.hit pgd")
        self.assertEqual(self.tree(self.vmlinux), "_start(read(run_guest(enter_guest([guest]) vm_exit)) [interrupt])")
        self.assertEqual(self.gaps(self.vmlinux), {})
        self.assertIn("guest_not_decoded", self.warning_codes(self.vmlinux))


class Generated(Scenario):
    ADDRESS = 0x7000000

    def record_with_jitdump(self, packets, *loads):
        """Each load is a time, a name and the code, at ADDRESS."""
        program, dump = self.program("_start: call *%rax; call *%rax; syscall"), self.folder / f"jit-{PID}.dump"
        dump.write_bytes(struct.pack("IIIIIIQQ", 0x4a695444, 1, 40, 62, 0, PID, 20, 0) + b"".join(
            struct.pack("IIQIIQQQQ", 0, 57 + len(name) + len(code), time, PID, PID, self.ADDRESS, self.ADDRESS, len(code), time)
            + name + b"\0" + code for time, name, code in loads))
        recording = self.begin(program)
        recording.map(30, PID, program, address=0x6000000, path=dump)
        recording.map(40, PID, program, address=self.ADDRESS, path="//anon")
        recording.build_ids = b""
        recording.trace(encode(packets, program, {"jitted": self.ADDRESS}))
        self.save(recording)

    def test_code_from_a_jitdump(self):
        self.record_with_jitdump("sync:100,_start tip:jitted tnt:T tip:jitted tnt:T pgd", (50, b"compiled", b"\x90\x90\xc3"))
        self.assertEqual((self.tree(), self.summary()["instructions"]), ("_start(compiled compiled [syscall])", 9))

    def test_memory_that_the_jit_uses_again(self):
        self.record_with_jitdump("sync:100,_start tip:jitted tnt:T tsc:200 tip:jitted tnt:NT pgd",
                                 (50, b"first", b"\x90\x90\xc3"), (150, b"second", b"\x74\x01\x90\x90\xc3"))
        self.assertEqual((self.tree(), self.summary()["instructions"]), ("_start(first second [syscall])", 10))
