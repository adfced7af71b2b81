"""What all cores gain over one, what this machine can give at all, and what limits a larger machine."""
from measure import HERE, JOBS
from section_timelines import TRACES

UNDER_TICKET_LOCKS = {"add_rest", "place_span", "perfetto_samples_add"}


def is_serial(frames):
    """A thread that waits for a queue takes up other work, so it is the innermost step that counts."""
    steps = [frame for frame in frames if frame in ("work_on_next", "finish_what_is_ready")]
    return steps[-1:] != ["work_on_next"] or not UNDER_TICKET_LOCKS.isdisjoint(frames)


def serial_percent(bench, command):
    """The share of a profile of user space that lies where only one thread at a time can run."""
    bench.quietly("perf", "record", "-ecpu-clock:u", "-F2000", "--call-graph=dwarf,32768", "-m32M", "-oserial.data",
                  *command)
    folded = bench.quietly(bench.perfreel, "serial.data", "--weight=samples", "-ofolded:-")
    stacks = [(stack.split(";"), int(count)) for stack, count in (line.rsplit(" ", 1) for line in folded.splitlines())]
    return 100 * sum(count for frames, count in stacks if is_serial(frames)) / sum(count for _, count in stacks)


def run(bench):
    bench.quietly(HERE.parent / "ptsim/make-workloads", bench.folder, "large")
    for name in TRACES:
        workload = bench.workload(name)
        one = workload.command("perfetto:/dev/null", 1)
        copies = ["sh", "-c", '"$@" & ' * JOBS + "wait", "sh", *one]
        together, apart = workload.ratios(one, workload.command("perfetto:/dev/null", JOBS), copies)
        few, many = (serial_percent(bench, workload.command("perfetto:/dev/null", jobs, "-o", "functions:/dev/null"))
                     for jobs in [2, 8])
        print(f"{name:14} {JOBS} jobs are {1 / together:.2f} x one, {JOBS} separate runs {JOBS / apart:.2f} x; "
              f"serial share {few:.1f}% at -j2, {many:.1f}% at -j8")
