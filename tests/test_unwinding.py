"""Unwinding for machines other than this one, and by rules that a recording seldom meets."""
import struct
import subprocess

import support
from support.sampled import Recording


class Case(support.Case):
    def stacks(self, recording):
        recording.write(self.folder / "perf.data")
        return self.folded("--symfs", self.folder, "--weight=samples", "--group-by=none", "--no-inline")


class Rules(Case):
    """leaf, called by middle, called by outer: each at the next multiple of 0x100 from BASE."""

    BASE, STACK = 0x400000, 0x7000

    def unwound(self, target, leaf_rules, middle_rules, return_register, recording, *chain, **sample):
        support.require("clang-19", "ld.lld-19")
        rules = {"leaf": leaf_rules, "middle": middle_rules, "outer": f".cfi_undefined {return_register}"}
        source = "".join(f"{name}: .cfi_startproc\n{rule}\n.skip 256\n.cfi_endproc\n" for name, rule in rules.items())
        support.run("clang-19", f"--target={target}", "-c", "-x", "assembler", "-", "-o", "app.o", input=source, cwd=self.folder)
        support.run("ld.lld-19", "-e", "0", "-Ttext=0x10000", "-z", "max-page-size=4096", "app.o", "-o", "app", cwd=self.folder)
        recording.map("/app", self.BASE, 0x1000, 0x1000)
        recording.add(1, *chain, **sample)
        return self.stacks(recording)

    def test_i386(self):
        stack = struct.pack("<4I", self.BASE + 0x120, 0, 0, self.BASE + 0x220)
        recording = Recording(register_mask=0b111 << 6)
        self.assertEqual(self.unwound("i386-linux", "", ".cfi_def_cfa ebp, 8", "eip", recording, abi=1, stack=stack,
                                      registers=[self.STACK + 8, self.STACK, self.BASE + 4]),
                         {"outer;middle;leaf": 1})

    def test_aarch64_with_a_signed_return_address(self):
        stack = struct.pack("<2Q", 0, 0x002a << 48 | self.BASE + 0x220)
        recording = Recording(architecture="aarch64", register_mask=0b111 << 30)
        middle = ".cfi_negate_ra_state\n.cfi_def_cfa_offset 16\n.cfi_offset x30, -8"
        self.assertEqual(self.unwound("aarch64-linux", "", middle, "x30", recording, stack=stack,
                                      registers=[self.BASE + 0x120, self.STACK, self.BASE + 4]),
                         {"outer;middle;leaf": 1})

    def test_aarch64_frame_pointers_miss_the_caller_of_a_leaf(self):
        recording = Recording(architecture="aarch64", register_mask=1 << 30)
        self.assertEqual(self.unwound("aarch64-linux", "", "", "x30", recording, self.BASE + 4, self.BASE + 0x220,
                                      registers=[self.BASE + 0x120]),
                         {"outer;middle;leaf": 1})

    def test_the_expression_of_a_lazy_plt_entry(self):
        """The frame is at rsp + 8, and 8 further from byte 11 of the entry on."""
        leaf = ".cfi_escape 0x0f, 11, 0x77, 8, 0x80, 0, 0x3f, 0x1a, 0x3b, 0x2a, 0x33, 0x24, 0x22"
        for offset, pushed in [(6, b""), (11, bytes(8))]:
            stack = pushed + struct.pack("<2Q", self.BASE + 0x120, self.BASE + 0x220)
            self.assertEqual(self.unwound("x86_64-linux", leaf, "", "rip", Recording(register_mask=0b11 << 7), stack=stack,
                                          registers=[self.STACK, self.BASE + offset]),
                             {"outer;middle;leaf": 1})


class Emulated(Case):
    """Compiled code that has run under QEMU, with a signal frame that has no rules."""

    BASE = 0x400000

    def sample(self, machine, *flags):
        """The address of a ucontext, and the stack from there on."""
        support.require("clang-19", "ld.lld-19", f"qemu-{machine}")
        support.run("clang-19", f"--target={machine}-linux", "-O2", "-fomit-frame-pointer", "-static", "-nostdlib", "-ffreestanding",
                    "-fuse-ld=lld", f"-Wl,--image-base={self.BASE:#x},-z,separate-loadable-segments", *flags,
                    support.TESTS / "programs/self_sample.c", "-o", self.folder / "app")
        printed = subprocess.run([f"qemu-{machine}", self.folder / "app"], capture_output=True, check=True).stdout
        word = 4 if machine == "i386" else 8
        return int.from_bytes(printed[:word], "little"), printed[word:]

    def check(self, recording, **sample):
        recording.map("/app", self.BASE, 0x100000)
        recording.add(1, **sample)
        self.assertEqual(self.stacks(recording), {"_start;with_alloca;interrupted;sigreturn;handler;leaf": 1})

    def test_aarch64(self):
        for flags in [["-fasynchronous-unwind-tables"], ["-g", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables"]]:
            address, stack = self.sample("aarch64", *flags)
            registers = struct.unpack_from("<33Q", stack, 184)
            self.check(Recording(architecture="aarch64", register_mask=2**33 - 1), registers=registers,
                       stack=stack[registers[31] - address:])

    def test_i386(self):
        for flags in [["-Wl,--no-eh-frame-hdr", "-fasynchronous-unwind-tables"], ["-g", "-fno-asynchronous-unwind-tables"]]:
            address, stack = self.sample("i386", *flags)
            di, si, bp, sp, bx, dx, cx, ax, _, _, ip = struct.unpack_from("<11I", stack, 36)
            stack = stack[sp - address:]
            self.check(Recording(register_mask=2**9 - 1), abi=1, registers=[ax, bx, cx, dx, si, di, bp, sp, ip],
                       stack=stack + bytes(-len(stack) % 8))
