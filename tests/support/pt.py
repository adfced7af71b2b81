"""Intel PT written packet by packet: programs from assembly, packets by libipt's encoder, and their perf.data."""
import ctypes
import pathlib
import re
import struct

from . import require_built, require_x86, run
from .perfdata import tracing_data

KERNEL = 0xffffffff81000000


class Program(dict):
    """Maps labels to addresses. A label that starts with a dot is only a place; any other starts a function."""

    def __init__(self, path, source, address=0x401000, bits=64):
        require_x86()
        self.path, self.address = pathlib.Path(path), address
        names = self.functions = re.findall(r"^\s*(\w+):", source, re.M)
        sizes = "".join(f".type {name}, @function; .size {name}, {end} - {name}\n"
                        for name, end in zip(names, names[1:] + ["."]))
        run("as", f"--{bits}", "-o", f"{path}.o", input=f"{source}\n{sizes}")
        run("ld", "-m", "elf_x86_64" if bits == 64 else "elf_i386", f"-Ttext={address:#x}", "--build-id",
            "-e", "_start" if "_start" in names else "0", "-o", path, f"{path}.o")
        self.update((name, int(value, 16)) for value, _, name in map(str.split,
                                                                     run("nm", "--defined-only", path).splitlines()))
        self.build_id = bytes.fromhex(re.search(r"Build ID: (\w+)", run("readelf", "-n", path))[1])
        self.offset = int(re.search(r"\.text +PROGBITS +\w+ (\w+)", run("readelf", "-SW", path))[1], 16)


LIBIPT_TYPES = """invalid unknown pad psb psbend fup tip pge pgd tnt long_tnt mode pip vmcs cbr tsc tma mtc cyc stop ovf
                  mnt exstop mwait pwre pwrx ptw""".split()


def libipt_encode(kind, payload):
    require_built("HAVE_LIBIPT")
    libipt, room = ctypes.CDLL("libipt.so.2"), ctypes.create_string_buffer(32)
    libipt.pt_alloc_encoder.restype = ctypes.c_void_p
    config = struct.pack("QQQ", 24, ctypes.addressof(room), ctypes.addressof(room) + len(room))
    encoder = ctypes.c_void_p(libipt.pt_alloc_encoder(config))
    size = libipt.pt_enc_next(encoder, struct.pack("IBxxx", LIBIPT_TYPES.index(kind), 0) + payload.ljust(32, b"\0"))
    libipt.pt_free_encoder(encoder)
    assert size > 0, f"libipt cannot encode {kind}"
    return room.raw[:size]


def encode_packet(kind, values, labels):
    if kind == "raw":
        return bytes.fromhex(values[0])
    if kind in ("tnt", "long_tnt"):
        return libipt_encode(kind, struct.pack("QQ", len(values[0]), int(values[0].translate({84: "1", 78: "0"}), 2)))
    if kind == "tsx":
        return libipt_encode("mode", struct.pack("II", 0x20, {"commit": 0, "begin": 1, "abort": 2}[values[0]]))
    first, second, *_ = [labels[value] if value in labels else int(value, 0) for value in values] + [0, 0]
    if kind in ("fup", "tip", "pge", "pgd"):  # the second value says how the address is compressed
        return libipt_encode(kind, struct.pack("QQ", second or (3 if values else 0), first))
    return libipt_encode(kind, {
        "mode": lambda: struct.pack("II", 0, {64: 1, 32: 2}[first]),
        "tma": lambda: struct.pack("HH", first, second),
        "mwait": lambda: struct.pack("II", first, second),
        "pwre": lambda: struct.pack("BB", first, second),
        "pwrx": lambda: struct.pack("BBB", first, second, 1),
        "ptw": lambda: struct.pack("QBB", first, 1, second),
    }.get(kind, lambda: struct.pack("QQ", first, second))())


def encode(text, *programs):
    """Packets are words such as tnt:TN, tip:label or tma:0,0. sync:TIME[,label] stands for a whole PSB+."""
    labels = {name: address for program in programs for name, address in program.items()}
    text = re.sub(r"sync:(\d+)(?:,(\S+))?",
                  lambda sync: f"psb tsc:{sync[1]} " + (f"mode:64 fup:{sync[2]} " if sync[2] else "") + "psbend", text)
    words = [word.partition(":") for word in text.split()]
    return b"".join(encode_packet(kind, values.split(",") if values else [], labels) for kind, _, values in words)


def padded(data, size=8):
    return data + bytes(-len(data) % size)


def text_field(text, size=8):
    return padded(str(text).encode() + b"\0", size)


TERMS = {"cyc": 1 << 1, "pwr_evt": 1 << 4, "fup_on_ptw": 1 << 5, "mtc": 1 << 9, "tsc": 1 << 10, "noretcomp": 1 << 11,
         "ptw": 1 << 12, "branch": 1 << 13, "event": 1 << 31, "notnt": 1 << 55}
PT_PMU, CPUS, IDS = 8, 2, {"pt": 100, "dummy": 200, "sampled": 300}
SCHED_SWITCH = "name: sched_switch\nID: 300\nformat:\n" + "\n".join("".join(
    f"\tfield:{field};\toffset:{offset};\tsize:{size};\tsigned:1;\n" for field, offset, size in fields) for fields in [
        [("unsigned short common_type", 0, 2), ("int common_pid", 4, 4)],
        [("char prev_comm[16]", 8, 16), ("pid_t prev_pid", 24, 4), ("char next_comm[16]", 40, 16),
         ("pid_t next_pid", 56, 4)], ]) + '\nprint fmt: "%d", REC->next_pid\n'


def string(text):
    return struct.pack("I", len(text_field(text, 64))) + text_field(text, 64)


def write_perf_data(path, ids, events, data, features):
    features, start = dict(sorted(features.items())), 104 + len(ids) + len(events)
    table, offset = b"", start + len(data) + 16 * len(features)
    for contents in features.values():
        table, offset = table + struct.pack("QQ", offset, len(contents)), offset + len(contents)
    header = struct.pack("8s8QQ24x", b"PERFILE2", 104, 144, 104 + len(ids), len(events), start, len(data), 0, 0,
                         sum(1 << feature for feature in features))
    pathlib.Path(path).write_bytes(header + ids + events + data + table + b"".join(features.values()))
    return path


class Recording:
    """A perf.data file in the making, per CPU, in which a TSC tick is a nanosecond and a crystal tick is 100."""

    def __init__(self, terms="tsc branch", kernel=False, snapshot=False, model=143, address_filter="",
                 aux_samples=False, old_kernel=False, time_zero=0, user=True, events=None, aux_action=0):
        """`events` are more events by name, each (config of the hardware, period, flags, aux_action)."""
        self.user, self.events, self.aux_action = user, events or {}, aux_action
        self.ids = {**IDS, **{name: 400 + 100 * index for index, name in enumerate(self.events)}}
        self.config = 1 | sum(TERMS[term] for term in terms.split())
        self.kernel, self.model, self.aux_samples, self.old_kernel = kernel, model, aux_samples, old_kernel
        self.records, self.build_ids, self.positions, self.started = [], b"", {}, set()
        info = [
            1, PT_PMU, 10, 1 << 10, time_zero, 1, TERMS["tsc"], TERMS["noretcomp"], 1 if old_kernel else 3, snapshot, 1,
            TERMS["mtc"], 15 << 14, 100, 1, TERMS["cyc"], 10,
            len(address_filter)]
        self.add(79, struct.pack("6Q", 10, 1 << 10, time_zero, 0, 0, 1))
        self.add(70, struct.pack(f"{len(info)}Q", *info) + (text_field(address_filter) if address_filter else b"")
                 + struct.pack("Q", "event" in terms))
        self.add(69, struct.pack("Q", len(self.ids) * CPUS) + b"".join(
            struct.pack("QQQq", base + cpu, cpu, cpu, -1) for base in self.ids.values() for cpu in range(CPUS)))

    def add(self, kind, body, misc=0, payload=b""):
        self.records.append(struct.pack("IHH", kind, misc, 8 + len(body)) + body + payload)

    def add_at(self, kind, body, time, pid, tid=None, cpu=0, misc=0, event="dummy"):
        trailer = struct.pack("iiQIxxxxQ", pid, pid if tid is None else tid, time, cpu, self.ids[event] + cpu)
        self.add(kind, padded(body) + trailer, misc)

    def exec(self, time, pid, program, name=None):
        self.add_at(3, struct.pack("ii", pid, pid) + text_field(name or program.path.name), time, pid, misc=1 << 13)
        self.map(time, pid, program)

    def map(self, time, pid, program, address=None, path=None, size=0x1000):
        self.add_at(1, struct.pack("iiQQQ", pid, pid, address or program.address, size, program.offset)
                    + text_field(path or program.path), time, pid, misc=2)
        self.list_build_id(path or program.path, program.build_id, 2)

    def map_kernel(self, program):
        self.add_at(1, struct.pack("iiQQQ", -1, 0, program.address, 0x1000, program.address)
                    + text_field("[kernel.kallsyms]_text"), 0, -1, misc=1)
        self.list_build_id("[kernel.kallsyms]", program.build_id, 1)

    def map_module(self, path, address):
        self.add_at(1, struct.pack("iiQQQ", -1, 0, address, 0x1000, 0) + text_field(path), 0, -1, misc=1)

    def list_build_id(self, path, build_id, mode, machine=-1):
        body = struct.pack("i24s", machine, build_id) + text_field(path, 64)
        self.build_ids += struct.pack("IHH", 0, mode, 8 + len(body)) + body

    def fork(self, time, parent, pid, tid=None):
        self.add_at(7, struct.pack("iiiiQ", pid, parent, tid or pid, parent, time), time, parent)

    def exit(self, time, pid):
        self.add_at(4, struct.pack("iiiiQ", pid, 1, pid, 1, time), time, pid)

    def switch(self, time, old, new, cpu=0, takes=0, preempts=False):
        """From one single-threaded process to another; 0 is the idle thread, and -1 one that was reaped."""
        if self.old_kernel:  # which has only the tracepoint
            raw = struct.pack("<IHxxi16siiq16sii4x", 68, 300, old, b"old", old, 120, 0, b"new", new, 120)
            return self.add(9,
                            struct.pack("QQiiQIxxxx", IDS["sampled"] + cpu, KERNEL, old, old, time, cpu) + raw, misc=1)
        self.add_at(15, struct.pack("ii", new, new), time, old, cpu=cpu, misc=1 << 13 | preempts << 14)
        self.add_at(15, struct.pack("ii", old, old), time + takes, new, cpu=cpu)
        if new > 0 and cpu not in self.started:
            self.add_at(12, struct.pack("ii", new, new), time, new, cpu=cpu, event="pt")
            self.started.add(cpu)

    def kernel_symbol(self, time, address, size, name):
        self.add_at(17, struct.pack("QIHH", address, size, 2, 0) + text_field(name), time, -1, misc=1)

    def poke(self, time, address, before, after):
        self.add_at(20, struct.pack("QHH", address, len(before), len(after)) + before + after, time, -1, misc=1)

    def trace(self, data, cpu=0, was_full=False, is_partial=False, time=1, reference=1):
        position = self.positions.get(cpu, 0)
        self.positions[cpu] = position + len(data)
        self.add_at(11, struct.pack("QQQ", position, len(data), was_full | is_partial << 2), time, -1, cpu=cpu,
                    event="pt")
        self.add(71, struct.pack("QQQIiiI", len(padded(data)), position, reference, cpu, -1, cpu, 0),
                 payload=padded(data))

    def sample(self, time, pid, address, trace=b"", cpu=0, event="sampled", misc=2):
        self.add(9, struct.pack("QQiiQIxxxx", self.ids[event] + cpu, address, pid, pid, time, cpu)
                 + (struct.pack("Q", len(padded(trace))) + padded(trace) if self.aux_samples else b""), misc)

    def attribute(self, event):
        if event in self.events:
            config, period, flags, aux_action = self.events[event]
            return struct.pack("IIQQQQQ68xI8x", 0, 128, config, period, 0x10087, 4, flags | 1 << 18, aux_action)
        kind, config = {"pt": (PT_PMU, self.config), "dummy": (1, 9), "sampled": (1, 0)}[event]
        sample_type = 0x10087 | (1 << 20 if event == "sampled" and self.aux_samples else 0)
        flags = 1 << 18 | 1 << 6 | (0 if self.kernel else 1 << 5) | (1 << 26 if event == "dummy" else 0)
        if self.old_kernel:
            flags &= ~(1 << 26)
        if self.old_kernel and event == "sampled":
            kind, config, sample_type = 2, 300, sample_type | 1 << 10
        sample_size = 4096 if sample_type >> 20 else 0
        return struct.pack("IIQQQQQ64xII8x", kind, 128, config, 1, sample_type, 4, flags | (not self.user) << 4,
                           sample_size, self.aux_action * (event == "pt"))

    def write(self, path):
        ids = b"".join(struct.pack("Q", base + cpu) for base in self.ids.values() for cpu in range(CPUS))
        events = b"".join(self.attribute(event) + struct.pack("QQ", 104 + 8 * CPUS * index, 8 * CPUS)
                          for index, event in enumerate(self.ids))
        features = {2: self.build_ids, 6: string("x86_64"), 7: struct.pack("II", CPUS, CPUS),
                    9: string(f"GenuineIntel,6,{self.model},3"), 16: struct.pack("II", 1, PT_PMU) + string("intel_pt")}
        if self.old_kernel:
            features[1] = tracing_data("sched", SCHED_SWITCH)
            features[12] = struct.pack("II", 1, 128) + self.attribute("sampled") + struct.pack("I", 1) \
                + string("sched:sched_switch") + struct.pack("Q", IDS["sampled"])
        return write_perf_data(path, ids, events, b"".join(self.records), features)
