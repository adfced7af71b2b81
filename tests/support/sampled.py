"""Made-up sampled recordings of one process, for the stacks that this machine cannot record."""
from support import perfdata
from support.perfdata import BRANCH_STACK, CALLCHAIN, IDENTIFIER, IP, PERIOD, REGS_USER, STACK_USER, TID, TIME

PID = 100
KERNEL, USER = 2**64 - 128, perfdata.CONTEXT_USER
CYCLES, CACHE_MISSES, CPU_CLOCK = ("cycles", 0, 0), ("cache-misses", 0, 3), ("cpu-clock", 1, 0)
LBR_CALLS_WITH_INDEX = 1 | 1 << 11 | 1 << 17


class Recording(perfdata.Recording):
    """Collects its records. `register_mask` asks for copies of the stack, and `lbr_size` for LBR call stacks."""

    def __init__(self, *events, architecture="x86_64", register_mask=0, lbr_size=0, is_timed=True):
        self.register_mask, self.lbr_size = register_mask, lbr_size
        super().__init__(events or [CPU_CLOCK],
                         IP | TID | CALLCHAIN | PERIOD | IDENTIFIER | TIME * is_timed | BRANCH_STACK * bool(lbr_size) |
                         (REGS_USER | STACK_USER) * bool(register_mask))
        self.features[6] = self.string(architecture)
        self.features[28] = self.pack("I", 1) + self.string("branches") + self.string(str(lbr_size))
        self.records = [self.comm("app", PID)]

    def attribute(self, event):
        usual = super().attribute(event)
        return usual[:72] + self.words(LBR_CALLS_WITH_INDEX * bool(self.lbr_size), self.register_mask) + usual[88:]

    def map(self, path, start, size, offset=0, in_kernel=False):
        place = self.pack("ii", *((-1, 0) if in_kernel else (PID, PID))) + self.words(start, size, offset)
        self.records.append(self.record(1, place + perfdata.padded(path) + self.trailer(PID, 0), 2 - in_kernel))

    def wait(self, start, end):
        self.records += [self.record(14, self.trailer(PID, start), 1 << 13), self.record(14, self.trailer(PID, end), 0)]

    def add(self, time, *chain, period=1000000, event=0, calls=(), index=0, registers=(), stack=b"", abi=2):
        """A sample. `chain` is innermost first, and in user space unless it begins with KERNEL."""
        in_kernel = chain[:1] == (KERNEL,)
        chain = chain if in_kernel or not chain else (USER, *chain)
        self.records.append(self.record(9, self.select(
            (IDENTIFIER, self.words(self.first_id + event)), (IP, self.words(chain[1] if chain else 0)),
            (TID, self.pack("ii", PID, PID)), (TIME, self.words(time)), (PERIOD, self.words(period)),
            (CALLCHAIN, self.words(len(chain), *chain)),
            (BRANCH_STACK, self.words(len(calls), index, *(word for call in calls for word in (call, 0, 0)))),
            (REGS_USER, self.words(abi, *registers)),
            (STACK_USER, self.words(len(stack)) + stack + self.words(len(stack)))), 2 - in_kernel))

    def write(self, path):
        path.write_bytes(self.file(*self.records))
