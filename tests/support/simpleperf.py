"""A made-up recording of Android's simpleperf, with symbols for a library, a dex file, ART's JIT and the kernel."""
import struct

from support import perfdata
from support.sampled import KERNEL, PID, USER, Recording

TEXT, MODULE = 0xffffffc000080000, 0xffffffbf00000000
# Each file's type, the address and the offset of its code, and its symbols.
FILES = {
    "[kernel.kallsyms]": (0, 0, 0, [(TEXT + 0x100, 16, "sys_read"), (MODULE + 0x40, 16, "wlan_rx [wlan]")]),
    "/system/lib64/libapp.so": (2, 0x5000, 0x4000, [(0x5000, 8, "before"), (0x5008, 8, "_Z4drawv$" + "c3" * 16)]),
    "/data/app/base.apk!/classes.dex": (3, 0, 0, [(0x200, 4, "app.Main.idle"), (0x204, 4, "app.Main.run")]),
    "perf.data_jit_app_cache:0-800": (2, 0, 0, [(0x9000, 16, "app.View.onDraw")]),
}
STACK = "app;app.Main.run;app.View.onDraw;draw();sys_read;wlan_rx"


def sized(entry):
    return struct.pack("<I", len(entry)) + entry


def old_entry(path, kind, address, offset, symbols):
    listed = b"".join(struct.pack("<QI", start, size) + name.encode() + b"\0" for start, size, name in symbols)
    rest = {2: struct.pack("<Q", offset), 3: struct.pack("<IQ", 1, 44)}.get(kind, b"")
    return path.encode() + b"\0" + struct.pack("<IQI", kind, address, len(symbols)) + listed + rest


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(tag, value):
    if isinstance(value, int):
        return varint(tag << 3) + varint(value)
    return varint(tag << 3 | 2) + varint(len(value)) + value


def new_entry(path, kind, address, offset, symbols):
    listed = b"".join(field(4, field(1, start) + field(2, size) + field(3, name.encode()))
                      for start, size, name in symbols)
    return field(1, path.encode()) + field(2, kind) + field(3, address) + listed + field(6, field(1, offset))


def recording(is_new, kallsyms=None):
    """One sample, whose callers are at the very start of their functions, as simpleperf's can be."""
    made = Recording(architecture="aarch64")
    entry = new_entry if is_new else old_entry
    made.features[132 if is_new else 128] = b"".join(sized(entry(path, *file)) for path, file in FILES.items())

    def map2(path, start, offset, protection, misc=2):
        body = made.pack("ii", PID, PID) + made.words(start, 0x1000, offset, 0, 0, 0) + made.pack("II", protection, 2)
        made.records.append(made.record(10, body + perfdata.padded(path) + made.trailer(PID, 0), misc))

    if kallsyms:
        whole = made.pack("II", 32769, 12 + len(kallsyms)) + sized(kallsyms.encode())
        made.records += [made.record(32772, whole[:16], 0), made.record(32772, whole[16:], 0),
                         made.record(32773, b"", 0)]
    made.map("[kernel.kallsyms]_stext", TEXT, 0x10000, in_kernel=True)
    made.map("/vendor/wlan.ko", MODULE, 0x1000, in_kernel=True)
    map2("/system/lib64/libapp.so", 0x70000, 0x4000, 5)
    map2("/data/app/base.apk!/classes.dex", 0x80000, 0, 1, misc=2 | 1 << 13)
    map2("perf.data_jit_app_cache:0-800", 0x9000, 0x300, 0x4000)
    made.add(1, KERNEL, MODULE + 0x44, TEXT + 0x100, USER, 0x70008, 0x9000, 0x80204)
    return made.file(*made.records)
