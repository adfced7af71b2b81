"""A trace as sampled branch stacks, against perf inject. Both write a file, at a period of 10,000 instructions."""
from measure import HERE
from section_timelines import TRACES


def run(bench):
    bench.quietly(HERE.parent / "ptsim/make-workloads", bench.folder, "large")
    for name in TRACES:
        workload = bench.workload(name)
        inject = workload.reference("perf inject", "perf", "inject", "--itrace=i10000il", "--strip",
                                    "-i", *workload.inputs, "-o", "injected")
        workload.perfreel("perfdata", "perfdata:sampled", "--sample-period=10000", against=inject)
    for name in "injected", "sampled":
        (bench.folder / name).unlink()
