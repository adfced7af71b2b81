"""The table of functions on one core, against libipt and against the least work that finds every call."""
from measure import HERE
from section_timelines import TRACES


def run(bench):
    bench.quietly(HERE.parent / "ptsim/make-workloads", bench.folder, "large")
    for program in "libipt-baseline", "decode-floor":
        bench.quietly("cc", "-O2", "-o", program, HERE / f"{program}.c", "-lipt")
    for name in TRACES:
        workload = bench.workload(name)
        libipt = workload.reference("libipt", "./libipt-baseline", *workload.inputs)
        workload.perfreel("functions", "functions:-", jobs=1, against=libipt)
        floors, = workload.ratios(["./decode-floor", *workload.inputs], workload.command("functions:-", 1))
        print(f"{name:14} functions -j1 takes {floors:.2f} x the time of decode-floor")
