"""Unwinding for machines other than this one, and by rules that a recording seldom meets."""
import struct
import subprocess

import support
from support.sampled import Recording


def stacks(perfreel, recording):
    recording.write(perfreel.folder / "perf.data")
    return perfreel.folded("--symfs", perfreel.folder, "--weight=samples", "--group-by=none", "--no-inline")


# Rules: leaf, called by middle, called by outer: each at the next multiple of 0x100 from BASE.

BASE, STACK = 0x400000, 0x7000


def unwound(perfreel, target, leaf_rules, middle_rules, return_register, recording, *chain, **sample):
    support.require("clang-19", "ld.lld-19")
    rules = {"leaf": leaf_rules, "middle": middle_rules, "outer": f".cfi_undefined {return_register}"}
    source = "".join(f"{name}: .cfi_startproc\n{rule}\n.skip 256\n.cfi_endproc\n" for name, rule in rules.items())
    support.run("clang-19", f"--target={target}", "-c", "-x", "assembler", "-", "-o", "app.o", input=source,
                cwd=perfreel.folder)
    support.run("ld.lld-19", "-e", "0", "-Ttext=0x10000", "-z", "max-page-size=4096", "app.o", "-o", "app",
                cwd=perfreel.folder)
    recording.map("/app", BASE, 0x1000, 0x1000)
    recording.add(1, *chain, **sample)
    return stacks(perfreel, recording)


def test_i386(perfreel):
    stack = struct.pack("<4I", BASE + 0x120, 0, 0, BASE + 0x220)
    recording = Recording(register_mask=0b111 << 6)
    assert unwound(perfreel, "i386-linux", "", ".cfi_def_cfa ebp, 8", "eip", recording, abi=1, stack=stack,
                   registers=[STACK + 8, STACK, BASE + 4]) == {"outer;middle;leaf": 1}


def test_aarch64_with_a_signed_return_address(perfreel):
    stack = struct.pack("<2Q", 0, 0x002a << 48 | BASE + 0x220)
    recording = Recording(architecture="aarch64", register_mask=0b111 << 30)
    middle = ".cfi_negate_ra_state\n.cfi_def_cfa_offset 16\n.cfi_offset x30, -8"
    assert unwound(perfreel, "aarch64-linux", "", middle, "x30", recording, stack=stack,
                   registers=[BASE + 0x120, STACK, BASE + 4]) == {"outer;middle;leaf": 1}


def test_aarch64_frame_pointers_miss_the_caller_of_a_leaf(perfreel):
    recording = Recording(architecture="aarch64", register_mask=1 << 30)
    assert unwound(perfreel, "aarch64-linux", "", "", "x30", recording, BASE + 4, BASE + 0x220,
                   registers=[BASE + 0x120]) == {"outer;middle;leaf": 1}


def test_the_expression_of_a_lazy_plt_entry(perfreel):
    """The frame is at rsp + 8, and 8 further from byte 11 of the entry on."""
    leaf = ".cfi_escape 0x0f, 11, 0x77, 8, 0x80, 0, 0x3f, 0x1a, 0x3b, 0x2a, 0x33, 0x24, 0x22"
    for offset, pushed in [(6, b""), (11, bytes(8))]:
        stack = pushed + struct.pack("<2Q", BASE + 0x120, BASE + 0x220)
        assert unwound(perfreel, "x86_64-linux", leaf, "", "rip", Recording(register_mask=0b11 << 7), stack=stack,
                       registers=[STACK, BASE + offset]) == {"outer;middle;leaf": 1}


# Emulated: compiled code that has run under QEMU, with a signal frame that has no rules.

EMULATED_BASE = 0x400000


def sample(tmp_path, machine, *flags):
    """The address of a ucontext, and the stack from there on."""
    support.require("clang-19", "ld.lld-19", f"qemu-{machine}")
    support.run("clang-19", f"--target={machine}-linux", "-O2", "-fomit-frame-pointer", "-static", "-nostdlib",
                "-ffreestanding", "-fuse-ld=lld", f"-Wl,--image-base={EMULATED_BASE:#x},-z,separate-loadable-segments",
                *flags, support.TESTS / "programs/self_sample.c", "-o", tmp_path / "app")
    printed = subprocess.run([f"qemu-{machine}", tmp_path / "app"], capture_output=True, check=True).stdout
    word = 4 if machine == "i386" else 8
    return int.from_bytes(printed[:word], "little"), printed[word:]


def check(perfreel, recording, **sample):
    recording.map("/app", EMULATED_BASE, 0x100000)
    recording.add(1, **sample)
    assert stacks(perfreel, recording) == {"_start;with_alloca;interrupted;sigreturn;handler;leaf": 1}


def test_aarch64(perfreel, tmp_path):
    for flags in [["-fasynchronous-unwind-tables"], ["-g", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables"]]:
        address, stack = sample(tmp_path, "aarch64", *flags)
        registers = struct.unpack_from("<33Q", stack, 184)
        check(perfreel, Recording(architecture="aarch64", register_mask=2**33 - 1), registers=registers,
              stack=stack[registers[31] - address:])


def test_emulated_i386(perfreel, tmp_path):
    for flags in [["-Wl,--no-eh-frame-hdr", "-fasynchronous-unwind-tables"], ["-g", "-fno-asynchronous-unwind-tables"]]:
        address, stack = sample(tmp_path, "i386", *flags)
        di, si, bp, sp, bx, dx, cx, ax, _, _, ip = struct.unpack_from("<11I", stack, 36)
        stack = stack[sp - address:]
        check(perfreel, Recording(register_mask=2**9 - 1), abi=1, registers=[ax, bx, cx, dx, si, di, bp, sp, ip],
              stack=stack + bytes(-len(stack) % 8))
