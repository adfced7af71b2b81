"""A million context switches, each with a stack and a wake-up, and a tenth of that."""
import sys

from measure import HERE

sys.path.insert(0, str(HERE.parent))
from support import sched

THREADS, STEP = 100, 1000
SWITCH, SWITCH_OUT, FINISHED_ROUND = 14, 1 << 13, 68


def write(path, count):
    """Threads take turns on two CPUs, and each wakes the next. One turn in seven has a sample of the clock."""
    made = sched.Recording("cpu-clock", "sched:sched_switch", "sched:sched_waking")
    tids = range(sched.PID + 1, sched.PID + 1 + THREADS)
    for tid in tids:
        made.fork(1, tid)
    for turn in range(count):
        tid, time, cpu = tids[turn % THREADS], (1 + turn) * STEP, turn % 2
        made.add(SWITCH, b"", time, tid, cpu)
        if turn % 7 == 0:
            made.add_sample("cpu-clock", time + 1, "main serve work", tid, cpu, period=2 * STEP)
        made.wake(time + 2, tid, tids[(turn + 1) % THREADS], cpu)
        made.switch(time + STEP // 4, tid, 0, sched.SLEEPING, "main serve read", cpu)
        made.add(SWITCH, b"", time + STEP // 4 + 1, tid, cpu, SWITCH_OUT)
        if turn % 1000 == 0:
            made.records.append(made.record(FINISHED_ROUND, b""))
    path.with_suffix(".part").write_bytes(made.file(*made.records))
    path.with_suffix(".part").rename(path)


def run(bench):
    for tenths in [1, 10]:
        path = bench.folder / f"waits-{tenths}.data"
        if not path.exists():
            write(path, tenths * 100_000)
        workload = bench.workload(path.stem)
        workload.perfreel("perfetto")
        for weight in ["wall", "latency"]:
            workload.perfreel(weight, "flamegraph:/dev/null", f"--weight={weight}")
