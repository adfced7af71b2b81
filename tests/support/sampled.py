"""Made-up sampled recordings of one process, for the stacks that this machine cannot record."""
import struct

PID = 100
KERNEL, USER = 2**64 - 128, 2**64 - 512
CYCLES, CACHE_MISSES, CPU_CLOCK = (0, 0, "cycles"), (0, 3, "cache-misses"), (1, 0, "cpu-clock")
IP, TID, TIME, CALLCHAIN, PERIOD, BRANCH_STACK, REGS_USER, STACK_USER, IDENTIFIER = (
    1 << bit for bit in (0, 1, 2, 5, 8, 11, 12, 13, 16))


def words(*values):
    return struct.pack(f"<{len(values)}Q", *values)


def padded(text):
    return text.encode().ljust(len(text.encode()) // 8 * 8 + 8, b"\0")


def counted(text):
    return struct.pack("<I", len(padded(text))) + padded(text)


class Recording:
    """`register_mask` asks for copies of the stack, and `lbr_size` for LBR call stacks."""

    def __init__(self, *events, architecture="x86_64", register_mask=0, lbr_size=0, is_timed=True):
        self.events, self.architecture = events or [CPU_CLOCK], architecture
        self.register_mask, self.lbr_size, self.is_timed = register_mask, lbr_size, is_timed
        self.records = []
        self.add(3, 0, struct.pack("<II", PID, PID) + padded("app"))

    def origin(self, time):
        return struct.pack("<II", PID, PID) + words(time) * self.is_timed

    def add(self, kind, misc, body, time=0):
        body += b"" if kind == 9 else self.origin(time) + words(1)
        self.records.append(struct.pack("<IHH", kind, misc, 8 + len(body)) + body)

    def map(self, path, start, size, offset=0, in_kernel=False):
        ids = struct.pack("<ii", *((-1, 0) if in_kernel else (PID, PID)))
        self.add(1, 1 if in_kernel else 2, ids + words(start, size, offset) + padded(str(path)))

    def wait(self, start, end):
        self.add(14, 1 << 13, b"", start)
        self.add(14, 0, b"", end)

    def sample(self, time, *chain, period=1000000, event=0, calls=(), index=0, registers=(), stack=b"", abi=2):
        """`chain` is innermost first, and in user space unless it begins with KERNEL."""
        in_kernel = chain[:1] == (KERNEL,)
        chain = chain if in_kernel or not chain else (USER, *chain)
        body = words(event + 1, chain[1] if chain else 0) + self.origin(time) + words(period, len(chain), *chain)
        if self.lbr_size:
            body += words(len(calls), index) + b"".join(words(call, 0, 0) for call in calls)
        if self.register_mask:
            body += words(abi, *registers, len(stack)) + stack + words(len(stack))
        self.add(9, 1 if in_kernel else 2, body)

    def attribute(self, event):
        fields = (IP | TID | CALLCHAIN | PERIOD | IDENTIFIER | TIME * self.is_timed |
                  BRANCH_STACK * bool(self.lbr_size) | (REGS_USER | STACK_USER) * bool(self.register_mask))
        branch_type = (1 | 1 << 11 | 1 << 17) * bool(self.lbr_size)
        return (struct.pack("<II", event[0], 112) + words(event[1], 1, fields, 0, 1 << 18, 0, 0, 0, branch_type,
                                                          self.register_mask)).ljust(112, b"\0")

    def write(self, path):
        count, data = len(self.events), b"".join(self.records)
        attributes = b"".join(self.attribute(event) + words(104 + 8 * i, 8) for i, event in enumerate(self.events))
        features = {
            6: counted(self.architecture),
            12: struct.pack("<II", count, 112) + b"".join(
                self.attribute(event) + struct.pack("<I", 1) + counted(event[2]) + words(i + 1)
                for i, event in enumerate(self.events)),
            28: struct.pack("<I", 1) + counted("branches") + counted(str(self.lbr_size)),
        }
        data_at = 104 + 8 * count + len(attributes)
        table, at = b"", data_at + len(data) + 16 * len(features)
        for feature in features.values():
            table, at = table + words(at, len(feature)), at + len(feature)
        header = b"PERFILE2" + words(104, 128, 104 + 8 * count, len(attributes), data_at, len(data), 0, 0,
                                     sum(1 << bit for bit in features), 0, 0, 0)
        path.write_bytes(header + words(*range(1, count + 1)) + attributes + data + table + b"".join(features.values()))
