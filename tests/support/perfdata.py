"""Writes perf.data files, in either byte order and in the pipe form, for what perf cannot record here."""
import struct

(IP, TID, TIME, ADDR, READ, CALLCHAIN, ID, CPU, PERIOD, STREAM_ID, RAW, BRANCH_STACK, REGS_USER, STACK_USER, WEIGHT,
 DATA_SRC, IDENTIFIER) = (1 << bit for bit in range(17))
USUAL = IP | TID | TIME | ID | CPU | PERIOD | CALLCHAIN
FORMAT_ID, FORMAT_GROUP, FORMAT_LOST = 4, 8, 16
CONTEXT_USER, CONTEXT_USER_DEFERRED = 2**64 - 512, 2**64 - 640
SAMPLE_ID_ALL = 18


def padded(text):
    return text.encode() + bytes(8 - len(text.encode()) % 8)


def tracing_data(system, *texts):
    """The feature that holds the formats of tracepoints."""
    layouts = b"header_page\0" + struct.pack("<Q", 1) + b"\nheader_event\0" + bytes(8)
    no_symbols_or_strings = bytes(16)
    return (b"\x17\x08\x44tracing0.6\0\0\x08" + struct.pack("<I", 4096) + layouts + struct.pack("<II", 0, 1)
            + system.encode() + b"\0" + struct.pack("<I", len(texts))
            + b"".join(struct.pack("<Q", len(text)) + text.encode() for text in texts) + no_symbols_or_strings)


class Recording:
    """Each method that is named after a record returns its bytes; file() and pipe() put them together."""

    def __init__(self, events=(("cpu-clock", 1, 0),), fields=USUAL, read_format=0, order="<", first_id=100,
                 attribute_size=128, command="perf record --switch-output", flags=0):
        self.events, self.fields, self.read_format, self.order = events, fields, read_format, order
        self.first_id, self.attribute_size, self.flags = first_id, attribute_size, flags
        words = command.split()
        self.features = {3: self.string("host"), 11: self.pack("I", len(words)) + b"".join(map(self.string, words))}
        described = [self.attribute(event) + self.pack("I", 1) + self.string(name) + self.pack("Q", first_id + event)
                     for event, (name, _, _) in enumerate(events) if name]
        if described:
            self.features[12] = self.pack("II", len(described), attribute_size) + b"".join(described)

    def pack(self, layout, *values):
        return struct.pack(self.order + layout, *values)

    def words(self, *values):
        return self.pack(f"{len(values)}Q", *values)

    def string(self, text):
        return self.pack("I", len(padded(text))) + padded(text)

    def attribute(self, event):
        _, kind, config = self.events[event]
        flags = self.flags | 1 << (SAMPLE_ID_ALL if self.order == "<" else 63 - SAMPLE_ID_ALL)
        known = self.pack("II", kind, self.attribute_size) + self.words(
            config, 1000, self.fields, self.read_format, flags, 0, 0, 0, 0, 0b111)
        return known.ljust(self.attribute_size, b"\0")[:self.attribute_size]

    def record(self, kind, body, misc=2):
        return self.pack("IHH", kind, misc, 8 + len(body)) + body

    def select(self, *parts):
        return b"".join(part for field, part in parts if self.fields & field)

    def trailer(self, pid, time):
        return self.select((TID, self.pack("ii", pid, pid)), (TIME, self.words(time)), (ID, self.words(self.first_id)),
                           (STREAM_ID, self.words(0)), (CPU, self.words(0)), (IDENTIFIER, self.words(self.first_id)))

    def comm(self, name, pid=7, time=0, by_exec=False):
        return self.record(3, self.pack("ii", pid, pid) + padded(name) + self.trailer(pid, time), by_exec << 13)

    def mmap(self, path, start=0x1000, pid=7, time=0):
        place = self.pack("ii", pid, pid) + self.words(start, 0x1000, 0)
        return self.record(1, place + padded(path) + self.trailer(pid, time))

    def lost(self, count):
        return self.record(2, self.words(self.first_id, count) + self.trailer(7, 1))

    def lost_samples(self, count, time):
        return self.record(13, self.words(count) + self.trailer(7, time))

    def throttle(self):
        return self.record(5, self.words(1, self.first_id, 0) + self.trailer(7, 1))

    def deferred(self, cookie, stack, time):
        return self.record(22, self.words(cookie, len(stack), *stack) + self.trailer(7, time))

    def sample(self, time, chain=(0x1010,), pid=7, event=0, period=1000, counters=(), raw=bytes(4)):
        identifier = self.words(self.first_id + event)
        read = self.words(len(counters), *(word for index, value in enumerate(counters)
                                           for word in (value, self.first_id + index)))
        return self.record(9, self.select(
            (IDENTIFIER, identifier), (IP, self.words(chain[0])), (TID, self.pack("ii", pid, pid)),
            (TIME, self.words(time)), (ADDR, self.words(1)), (ID, identifier), (STREAM_ID, self.words(2)),
            (CPU, self.words(0)), (PERIOD, self.words(period)), (READ, read),
            (CALLCHAIN, self.words(len(chain) + 1, CONTEXT_USER, *chain)), (RAW, self.pack("I", len(raw)) + raw),
            (BRANCH_STACK, self.words(1, 0x1020, 0x1030, 0)), (REGS_USER, self.words(2, 1, 2, 3)),
            (STACK_USER, self.words(16, 0, 0, 0)), (WEIGHT, self.words(3)), (DATA_SRC, self.words(4))))

    def compressed(self, records, starts_stream, second_kind=False):
        """Part of a zstd stream that is never closed. Its blocks are stored, which needs no library."""
        stream = b"\x28\xb5\x2f\xfd\x00\x58" * starts_stream + (len(records) << 3).to_bytes(3, "little") + records
        if second_kind:
            return self.record(83, self.words(len(stream)) + stream + bytes(-len(stream) % 8))
        return self.record(81, stream)

    def describe_tracepoint(self, system, text):
        self.features[1] = tracing_data(system, text)

    def file(self, *records, is_finished=True):
        data, count = b"".join(records), len(self.events)
        ids = self.words(*range(self.first_id, self.first_id + count))
        table = b"".join(self.attribute(event) + self.words(104 + 8 * event, 8) for event in range(count))
        start = 104 + len(ids) + len(table)
        header = self.words(0x32454c4946524550, 104, self.attribute_size + 16, 104 + len(ids), len(table), start,
                            len(data) * is_finished, 0, 0,
                            *(sum(1 << bit % 64 for bit in self.features if bit // 64 == word) for word in range(4)))
        sections, contents = b"", b""
        for _, feature in sorted(self.features.items()):
            sections += self.words(start + len(data) + 16 * len(self.features) + len(contents), len(feature))
            contents += feature
        return header + ids + table + data + (sections + contents) * is_finished

    def pipe(self, *records):
        events = [self.record(64, self.attribute(event) + self.words(self.first_id + event))
                  for event in range(len(self.events))]
        features = [self.record(80, self.words(bit) + feature) for bit, feature in self.features.items()]
        return self.words(0x32454c4946524550, 16) + b"".join([*events, *features, *records])
