"""Writes FreeBSD hwpmc logs, and builds a small root of programs for them to name."""
import struct

import support

KERNEL = -1
CLOCK_RATE = 2_000_000_000
NO_COUNTER = 0xFFFFFFFF


class Log:
    """A log of hwpmc version 3 (FreeBSD 10), 9 or 10. Each record is a millisecond after the last."""

    def __init__(self, version, bits=64, order="<", clock_rate=CLOCK_RATE):
        self.version, self.bits, self.order = version, bits, order
        self.is_old = version < 9
        self.time = 5_000_000_000
        self.records = []
        opening = self.words(version << 24, 0x91)
        if not self.is_old:
            opening += self.wide(clock_rate) + bytes(bits // 4) + b"GenuineIntel-6-3C".ljust(64, b"\0")
        self.add(2 if self.is_old else 3, opening)

    def __bytes__(self):
        return b"".join(self.records)

    def words(self, *values):
        return struct.pack(f"{self.order}{len(values)}I", *(value & 0xFFFFFFFF for value in values))

    def wide(self, value):
        return self.words(value, value >> 32)

    def address(self, value):
        return self.wide(value) if self.bits == 64 else self.words(value)

    def padding(self):
        return b"" if self.is_old else bytes(4)

    def add(self, kind, fields=b""):
        self.time += 1_000_000
        fields += b"\xaa" * (-len(fields) % 4)  # the kernel leaves what its buffer held
        if self.is_old:
            time = self.words(*divmod(self.time, 10**9))
        else:
            time = bytes(4) + struct.pack(f"{self.order}Q", self.time * CLOCK_RATE // 10**9)
        self.records.append(self.words(0xEE << 24 | kind << 16 | 4 + len(time) + len(fields)) + time + fields)

    def close(self):
        self.add(0 if self.is_old else 1)

    def drop(self):
        self.add(1 if self.is_old else 2)

    def counter(self, counter, event, period=1):
        self.add(5, self.words(counter, event, 0x80) + (b"" if self.is_old else bytes(4) + self.wide(period)))

    def named_counter(self, counter, name, period=None):
        """With a period it is as the kernel writes it, and without as its header declares it."""
        tail = (self.wide(period) if period else b"") + name.encode()
        self.add(17, self.words(counter, 0x20000, 0x80) + self.padding() + tail.ljust(64, b"\0"))

    def attach(self, counter, pid, path):
        self.add(6, self.words(counter, pid) + path.encode() + b"\0")

    def exec(self, pid, path, entry, linker_base=0, program_base=0):
        if self.is_old:
            fields = self.address(entry) + self.words(NO_COUNTER)
        elif self.version == 9:
            fields = self.words(NO_COUNTER) + self.address(entry)
        else:
            fields = self.words(NO_COUNTER) + self.address(linker_base) + self.address(program_base)
        self.add(9, self.words(pid) + fields + path.encode() + b"\0")

    def fork(self, parent, child):
        self.add(11, self.words(parent, child))

    def exit(self, pid):
        self.add(12, self.words(pid) + self.padding())

    def map(self, pid, start, path):
        self.add(14, self.words(pid) + self.padding() + self.address(start) + path.encode() + b"\0")

    def unmap(self, pid, start, end):
        self.add(15, self.words(pid) + self.padding() + self.address(start) + self.address(end))

    def sample(self, pid, tid, counter, chain, cpu=0, is_user=True):
        ids = self.words(pid) if self.is_old else self.words(pid, tid)
        self.add(16, ids + self.words(counter, cpu << 16 | is_user) + b"".join(map(self.address, chain)))

    def thread(self, pid, tid, name):
        if not self.is_old:
            self.add(18, self.words(tid, pid, 0, 0) + name.encode().ljust(20, b"\0"))

    def thread_exit(self, tid):
        if not self.is_old:
            self.add(19, self.words(tid, 0))

    def process(self, pid, name):
        if not self.is_old:
            self.add(20, self.words(pid, 0) + name.encode().ljust(20, b"\0"))


def kernel_base(bits):
    return 0xFFFFFFFF80200000 if bits == 64 else 0xC0400000


def make_root(folder, bits):
    """Programs that are never run, so they need no libc. Code does not start their files, as with lld."""
    linker = "-Wl,--dynamic-linker=/libexec/ld-elf.so.1"
    library = ["-shared", "-fPIC"]
    programs = {
        "libexec/ld-elf.so.1": ("bind start", *library, "-Wl,-e,start"),
        "lib/libm.so.5": ("reduce sine", *library),
        "bin/calc": ("main parse evaluate", "-no-pie", "-Wl,-e,main,--no-as-needed", linker, "lib/libm.so.5"),
        "bin/pie": ("main wander", "-fPIE", "-pie", "-Wl,-e,main", linker),
        "bin/static": ("main spin", "-static", "-Wl,-e,main"),
        "boot/kernel/kernel": ("syscall sys_read idle", "-static", "-Wl,-e,syscall",
                               f"-Wl,-Ttext-segment={kernel_base(bits):#x}"),
        "boot/kernel/zfs.ko": ("zfs_open zfs_read", *(["-c"] if bits == 64 else library)),
    }
    for path, (names, *flags) in programs.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        source = "".join(f'void {name}(void) {{ __asm__(".fill 32, 1, 0x90"); }}\n' for name in names.split())
        support.run("gcc", f"-m{bits}", "-O1", "-w", "-nostdlib", "-fno-pic", "-Wl,-z,separate-code", "-o", path,
                    *flags, "-xc", "-", input=source, cwd=folder)


class Image:
    """A file of the root, moved by `base`."""

    def __init__(self, folder, path, base=0):
        self.path, self.base = path, base
        listing = support.run("nm", "--defined-only", f"{folder}{path}")
        self.symbols = {name: int(value, 16) for value, _, name in map(str.split, listing.splitlines())}
        segments = [line.split() for line in support.run("readelf", "-lW", f"{folder}{path}").splitlines()]
        self.code = base + next((int(row[2], 16) & -4096 for row in segments if "LOAD" in row and "E" in row), 0)

    def __call__(self, *names):
        """An address within each function."""
        return [self.base + self.symbols[name] + 8 for name in names]
