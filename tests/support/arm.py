"""Arm's traces written packet by packet: AArch64 programs, ETM and SPE packets, and the perf.data around them."""
import pathlib
import re
import struct

from . import require, run
from .pt import padded, string, text_field, write_perf_data

TOOLS = "aarch64-linux-gnu-"
PMU, CPUS, IDS = 8, 2, {"trace": 100, "dummy": 200}
TRUNCATED, OVERWRITE, COLLISION, RAW = 1, 2, 8, 0x100
THREAD_IDS, TIMESTAMPS, RETURN_STACK = 1 << 6, 1 << 11, 1 << 12
EXCEPTIONS = {"call": 2, "fault": 12, "irq": 14}


class Program(dict):
    """Maps labels to addresses. A label that starts with a dot is only a place; any other starts a function."""

    def __init__(self, path, source, address=0x401000):
        require(TOOLS + "as")
        self.path, self.address = pathlib.Path(path), address
        names = re.findall(r"^\s*([a-z_]\w*):", source, re.M)
        sizes = "".join(f".type {name}, @function; .size {name}, {end} - {name}\n"
                        for name, end in zip(names, names[1:] + ["."]))
        run(TOOLS + "as", "-march=armv8.5-a", "-o", f"{path}.o", input=f"{source}\n{sizes}")
        run(TOOLS + "ld", f"-Ttext={address:#x}", "--build-id", "-e", "_start" if "_start" in names else "0",
            "-o", path, f"{path}.o")
        symbols = map(str.split, run(TOOLS + "nm", "--defined-only", path).splitlines())
        self.update((name, int(value, 16)) for value, _, name in symbols)
        self.build_id = bytes.fromhex(re.search(r"Build ID: (\w+)", run("readelf", "-n", path))[1])
        self.offset = int(re.search(r"\.text +PROGBITS +\w+ (\w+)", run("readelf", "-SW", path))[1], 16)


def continued(value, least=1):
    """Seven bits a byte, with the top bit set on all but the last."""
    count = max(least, -(-value.bit_length() // 7))
    return bytes(value >> 7 * i & 0x7f | (i + 1 < count) << 7 for i in range(count))


def long_address(address):
    return bytes([address >> 2 & 0x7f, address >> 9 & 0x7f]) + (address >> 16).to_bytes(6, "little")


def context(address, tid, is_64_bit):
    return bytes([address >> 63 | is_64_bit << 4 | 1 << 5 | bool(tid) << 7]) + (struct.pack("<I", tid) if tid else b"")


def encode_packet(kind, values, labels):
    if kind == "raw":
        return bytes.fromhex(values[0])
    if set(kind) <= set("EN"):
        return bytes(0xf6 | (atom == "E") for atom in kind)
    first, second, *_ = [labels[value] if value in labels else int(value, 0) for value in values] + [0, 0]
    if kind in EXCEPTIONS:  # a second value says that the address is also the last branch's target
        return bytes([6, EXCEPTIONS[kind] << 1 | (0x40 if second else 1), 0x9d]) + long_address(first)
    return {
        "sync": lambda: bytes(11) + b"\x80\x01\x01\x00",
        "on": lambda: b"\x04",
        "to": lambda: b"\x9d" + long_address(first),
        "at": lambda: b"\x85" + long_address(first) + context(first, second, True),
        "at32": lambda: b"\x85" + long_address(first) + context(first, second, False),
        "from": lambda: b"\xb8" + long_address(first),
        "ts": lambda: b"\x02" + continued(first, 8),
        "overflow": lambda: b"\x00\x05",
        "commit": lambda: b"\x2d" + continued(first),
        "cancel": lambda: b"\x2e" + continued(first),
        "mispredict": lambda: b"\x30",
    }[kind]()


def encode(text, *programs):
    """ETM packets are words: atoms as in ENE, to:ADDRESS, at:ADDRESS[,TID] with a context, call:RETURN-ADDRESS."""
    labels = {name: address for program in programs for name, address in program.items()}
    words = [word.partition(":") for word in text.split()]
    return b"".join(encode_packet(kind, values.split(",") if values else [], labels) for kind, _, values in words)


def frames(*runs):
    """Puts (trace id, bytes) pairs into CoreSight frames."""
    items, out, current = [(source, byte) for source, data in runs for byte in data], b"", None
    items.reverse()
    while items or current:
        frame, extra = bytearray(), 0
        for slot in range(8):
            source, byte = items[-1] if items else (0, 0)
            following = items[-2][0] if len(items) > 1 else 0
            if source != current:
                frame.append(source << 1 | 1)
                current = source
            elif slot < 7 and following != current:  # the id comes first, and takes effect after the next byte
                frame.append(following << 1 | 1)
                current, extra = following, extra | 1 << slot
            else:
                frame.append(byte & 0xfe)
                extra |= (byte & 1) << slot
                items[-1:] = []
            if slot < 7:
                frame.append(items.pop()[1] if items else 0)
        out += frame + bytes([extra])
    return out


def spe_record(pc, time=0, latency=0, events=(), operation="other", target=None, data=None, tid=None, extra=b""):
    bits = {"retired": 1, "l1d-access": 2, "l1d-miss": 3, "tlb-access": 4, "tlb-miss": 5, "not-taken": 6,
            "mispredicted": 7, "llc-access": 8, "llc-miss": 9, "remote-access": 10}

    def address(index, value):
        return struct.pack("<BQ", 0xb0 | index, value & (1 << 56) - 1 | 1 << 63 | (value >> 63) << 61)

    return (address(0, pc) + (struct.pack("<BI", 0x64, tid) if tid else b"") + extra
            + {"other": b"\x48\x00", "load": b"\x49\x00", "store": b"\x49\x01", "branch": b"\x4a\x01"}[operation]
            + struct.pack("<BH", 0x52, sum(1 << bits[event] for event in ("retired", *events)))
            + struct.pack("<BHBH", 0x99, latency // 2, 0x98, latency)
            + (struct.pack("<BQ", 0xb2, data) if data else b"") + (address(1, target) if target else b"")
            + (struct.pack("<BQ", 0x71, time) if time else b"\x01"))


class Recording:
    """A perf.data file in the making, in which a tick of the timer is a nanosecond."""

    def __init__(self, pmu, config, info, kernel=False, per_thread=False, period=1, time_conversion=True):
        self.pmu, self.config, self.kernel, self.per_thread, self.period = pmu, config, kernel, per_thread, period
        self.command = None
        self.records, self.build_ids, self.positions, self.index = [], b"", {}, []
        if time_conversion:
            self.add(79, struct.pack("6Q", 10, 1 << 10, 0, 0, 0, 1))
        self.add(70, struct.pack(f"{len(info)}Q", *info))

    def add(self, kind, body, misc=0, payload=b""):
        self.records.append(struct.pack("IHH", kind, misc, 8 + len(body)) + body + payload)

    def add_at(self, kind, body, time, tid, cpu=0, misc=0, event="dummy"):
        self.add(kind, padded(body) + struct.pack("iiQIxxxxQ", tid, tid, time, cpu, IDS[event] + cpu), misc)

    def exec(self, time, pid, program):
        self.add_at(3, struct.pack("ii", pid, pid) + text_field(program.path.name), time, pid, misc=1 << 13)
        self.map(time, pid, program.path, program.address, 0x1000, program.offset, program.build_id)

    def map(self, time, pid, path, address, size, offset, build_id, misc=2):
        self.add_at(1, struct.pack("iiQQQ", pid, pid, address, size, offset) + text_field(path), time, pid, misc=misc)
        body = struct.pack("i24s", -1, build_id) + text_field(str(path).removesuffix("_text"), 64)
        self.build_ids += struct.pack("IHH", 0, misc, 8 + len(body)) + body

    def map_kernel(self, program):
        self.map(0, -1, "[kernel.kallsyms]_text", program.address, 0x1000, program.address, program.build_id, misc=1)

    def switch(self, time, old, new, cpu=0):
        self.add_at(15, struct.pack("ii", new, new), time, old, cpu=cpu, misc=1 << 13)
        self.add_at(15, struct.pack("ii", old, old), time, new, cpu=cpu)

    def announce(self, cpu, trace_id, sink=0):
        self.add_at(21, struct.pack("Q", 1 << 56 | sink << 8 | trace_id), 1, -1, cpu=cpu, event="trace")

    def trace(self, *fragments, tid, time, cpu=0, flags=0):
        """One AUXTRACE record, after an AUX record for each fragment."""
        buffer = tid if self.per_thread else cpu
        start = position = self.positions.get(buffer, 0)
        for fragment in fragments:
            self.add_at(11, struct.pack("QQQ", position, len(fragment), flags), time, tid, cpu=cpu, event="trace")
            position += len(fragment)
        self.positions[buffer] = position
        if position == start:
            return
        data = padded(b"".join(fragments))
        self.index.append(sum(map(len, self.records)))
        owner = (0, tid, -1) if self.per_thread else (cpu, -1, cpu)
        self.add(71, struct.pack("QQQIiiI", len(data), start, 0, *owner, 0), payload=data)

    def attribute(self, event):
        kind, config, period = (PMU, self.config, self.period) if event == "trace" else (1, 9, 1)
        flags = 1 << 18 | 1 << 6 | (0 if self.kernel else 1 << 5) | (1 << 26 if event == "dummy" else 0)
        return struct.pack("IIQQQQQ80x", kind, 128, config, period, 0x10087, 4, flags)

    def write(self, path):
        ids = b"".join(struct.pack("Q", base + cpu) for base in IDS.values() for cpu in range(CPUS))
        events = b"".join(self.attribute(event) + struct.pack("QQ", 104 + 8 * CPUS * index, 8 * CPUS)
                          for index, event in enumerate(IDS))
        start = 104 + len(ids) + len(events)
        index = struct.pack("Q", len(self.index)) + b"".join(struct.pack("QQ", start + at, 48) for at in self.index)
        features = {2: self.build_ids, 6: string("aarch64"), 7: struct.pack("II", CPUS, CPUS),
                    9: string("0x00000000410fd0c0"), 16: struct.pack("II", 1, PMU) + string(self.pmu), 18: index}
        if words := self.command and self.command.split():
            features[11] = struct.pack("I", len(words)) + b"".join(map(string, words))
        return write_perf_data(path, ids, events, b"".join(self.records), features)


def trace_id(cpu):
    return 0x10 + 2 * cpu


def etm_recording(features=THREAD_IDS | TIMESTAMPS, ete=False, speculation=0, counts_timer=True, snapshot=False,
                  **options):
    """The units are those of a Cortex-A53, or of an Armv9 core."""
    info = [3, 1, PMU << 32 | CPUS, snapshot]
    for cpu in range(CPUS):
        registers = [features, trace_id(cpu), 0x28000ea1, 0x4100fff0 if ete else 0x4100f403, 0x488, speculation, 0xcc]
        registers += [0x47705a13] * ete + [1] * counts_timer
        info += [0x5050505050505050 if ete else 0x4040404040404040, cpu, len(registers), *registers]
    config = (1 << 14 if features & THREAD_IDS else 0) | (1 << 28 if features & TIMESTAMPS else 0)
    return Recording("cs_etm", config, info, **options)


def spe_recording(timestamps=True, **options):
    return Recording("arm_spe_0", 7 << 32 | timestamps, [4, PMU, not options.get("per_thread")], **options)
