"""Made-up recordings of scheduling, and a random machine whose truth is known."""
import collections
import random
import struct

from support import perfdata
from support.perfdata import CALLCHAIN, CPU, IDENTIFIER, IP, PERIOD, RAW, TID, TIME

PID, CODE, MS = 100, 0x10000, 10**6
FUNCTIONS = "main serve work nap read".split()
SLEEPING, UNINTERRUPTIBLE, PREEMPTED, DEAD = 1, 2, 0, 16
EVENTS = {"cpu-clock": (1, 0), "context-switches": (1, 3), "offcpu-time": (1, 10),
          "sched:sched_switch": (2, 300), "sched:sched_waking": (2, 301)}
COMMON = [("unsigned short common_type", 2), ("unsigned char common_flags", 1),
          ("unsigned char common_preempt_count", 1), ("int common_pid", 4)]
FIELDS = {"sched_switch": [("char prev_comm[16]", 16), ("pid_t prev_pid", 4), ("int prev_prio", 4),
                           ("long prev_state", 8), ("char next_comm[16]", 16), ("pid_t next_pid", 4),
                           ("int next_prio", 4)],
          "sched_waking": [("char comm[16]", 16), ("pid_t pid", 4), ("int prio", 4), ("int target_cpu", 4)]}


def tracepoint_format(name):
    lines, offset = [], 0
    for declaration, size in COMMON + FIELDS[name]:
        lines.append("\n" * (offset == 8) + f"\tfield:{declaration};\toffset:{offset};\tsize:{size};\tsigned:0;\n")
        offset += size
    return f'name: {name}\nID: {EVENTS["sched:" + name][1]}\nformat:\n{"".join(lines)}\nprint fmt: ""\n'


class Recording(perfdata.Recording):
    """Threads of the process PID, called app. A stack is a text such as "main work", outermost first."""

    def __init__(self, *events, has_raw=True):
        self.names = events
        super().__init__([(name, *EVENTS[name]) for name in events],
                         IP | TID | TIME | CPU | PERIOD | CALLCHAIN | IDENTIFIER | RAW * has_raw, command="perf record")
        self.features[1] = perfdata.tracing_data("sched", *map(tracepoint_format, FIELDS))
        self.features[7] = self.pack("II", 4, 4)
        self.records = [self.comm("app", PID), self.mmap("//anon", CODE, PID)]

    def add(self, kind, body, time, tid, cpu=0, misc=0):
        trailer = self.pack("iiQQQ", PID * bool(tid), tid, time, cpu, self.first_id)
        self.records.append(self.record(kind, body + trailer, misc))

    def fork(self, time, tid, pid=PID):
        self.add(7, self.pack("iiiiQ", pid, PID, tid, PID, time), time, PID)

    def exit(self, time, tid=PID, pid=PID):
        self.add(4, self.pack("iiiiQ", pid, PID, tid, PID, time), time, tid)

    def chain(self, stack):
        addresses = [CODE + 16 * FUNCTIONS.index(name) + 8 for name in reversed(stack.split())]
        return self.words(len(addresses) + 1, perfdata.CONTEXT_USER, *addresses) if stack else self.words(0)

    def add_sample(self, event, time, stack="", tid=PID, cpu=0, period=1, raw=bytes(4)):
        chain = self.chain(stack)
        self.records.append(self.record(9, b"".join([
            self.words(self.first_id + self.names.index(event)), chain[16:24].ljust(8, b"\0"),
            self.pack("iiQQQ", PID * bool(tid), tid, time, cpu, period), chain,
            self.select((RAW, self.pack("I", len(raw)) + raw))])))

    def run(self, start, end, stack, **where):
        """A sample of the clock at the end of each millisecond."""
        for time in range(start + MS, end + 1, MS):
            self.add_sample("cpu-clock", time - 1000, stack, period=MS, **where)

    def wait(self, start, end, is_preempted=False, tid=PID, cpu=0):
        self.add(14, b"", start, tid, cpu, 1 << 13 | is_preempted << 14)
        self.add(14, b"", end, tid, cpu)

    def switch(self, time, old, new, state, stack="", cpu=0):
        raw = struct.pack("<HBBi16siiq16sii4x", 300, 0, 0, old, b"app", old, 120, state, b"app", new, 120)
        self.add_sample("sched:sched_switch", time, stack, old, cpu, raw=raw)

    def wake(self, time, waker, tid, cpu=0, in_interrupt=False):
        raw = struct.pack("<HBBi16siii", 301, 8 * in_interrupt, 0, waker, b"app", tid, 120, 0)
        self.add_sample("sched:sched_waking", time, "", waker, cpu, raw=raw)

    def write(self, folder):
        """Returns the option that names the functions."""
        (folder / "perf.data").write_bytes(self.file(*self.records))
        (folder / f"perf-{PID}.map").write_text(
            "".join(f"{CODE + 16 * n:x} 10 {name}\n" for n, name in enumerate(FUNCTIONS)))
        return f"--binary=perf-{PID}.map"


Truth = collections.namedtuple("Truth", "runs wakes")


def random_machine(steps, seed=1, cpus=2, threads=5):
    """What perf sched record would write of whole CPUs. Every thread runs at the start and at the end."""
    dice, recording = random.Random(seed), Recording("sched:sched_switch", "sched:sched_waking")
    tids = list(range(PID, PID + threads))
    for tid in tids[1:]:
        recording.add(3, recording.pack("ii", PID, tid) + perfdata.padded("app"), 0, tid)
    time, running, since, ready, asleep, truth = 10**9, [0] * cpus, [0] * cpus, list(tids), [], Truth([], [])
    for step in range(steps + 8 * threads):
        time += dice.randrange(20000, 900000)
        cpu = dice.randrange(cpus) if step < steps else step % cpus
        old = running[cpu]
        if asleep and (dice.random() < 0.4 or step >= steps):
            ready.append(asleep.pop(dice.randrange(len(asleep))))
            recording.wake(time, old, ready[-1], cpu, in_interrupt=not old)
            truth.wakes.append((time, old, ready[-1]))
        elif old or ready:
            may_sleep = old and 4 * threads < step < steps
            state = dice.choice([SLEEPING, UNINTERRUPTIBLE, PREEMPTED]) if may_sleep else PREEMPTED
            running[cpu] = ready.pop(0) if ready else 0
            recording.switch(time, old, running[cpu], state, "main nap" if old else "", cpu)
            if since[cpu]:
                truth.runs.append((since[cpu], time, cpu, old))
            since[cpu] = time
            (asleep if state else ready).extend([old] * bool(old))
    return recording, truth
