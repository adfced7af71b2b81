"""What more jobs gain, and the share of the work that limits it."""
from measure import HERE, JOBS
from section_timelines import TRACES

SERIAL_OBJECTS = ["stack/*.o", "input/**/*.o", "trace/merge.o", "trace/planner.o", "analysis/*.o"]


def serial_percent(bench, command):
    """The share of a profile that lies in code which only one thread at a time can run."""
    objects = [path for pattern in SERIAL_OBJECTS for path in bench.build.glob(f"src/{pattern}")]
    serial = {line.split()[-1] for line in bench.quietly("nm", "--defined-only", *objects).splitlines() if line}
    bench.quietly("perf", "record", "-ecpu-clock", "-oserial.data", *command)
    report = bench.quietly("perf", "report", "-iserial.data", "--sort=symbol", "--stdio", "-q")
    rows = [line.split() for line in report.splitlines() if line]
    return sum(float(row[0].rstrip("%")) for row in rows if row[2] in serial | {"give_ids", "place_span"})


def run(bench):
    bench.quietly(HERE.parent / "ptsim/make-workloads", bench.folder, "large")
    for name in TRACES:
        workload = bench.workload(name)
        one = workload.command("perfetto:/dev/null", 1)
        copies = ["sh", "-c", '"$@" & ' * JOBS + "wait", "sh", *one]
        together, apart = workload.ratios(one, workload.command("perfetto:/dev/null", JOBS), copies)
        share = serial_percent(bench, workload.command("perfetto:/dev/null", 4, "-o", "functions:/dev/null"))
        print(f"{name:14} {JOBS} jobs are {1 / together:.2f} x one, {JOBS} separate runs {JOBS / apart:.2f} x; "
              f"serial share {share:.1f}%")
