"""Timelines of simulated Intel PT, against perf script."""
import statistics

from measure import HERE

TRACES = ["python", "sqlite", "compiler", "xz"]


def run(bench):
    bench.quietly(HERE.parent / "ptsim/make-workloads", bench.folder, "large")
    if not (bench.folder / "null.gz").is_symlink():
        (bench.folder / "null.gz").symlink_to("/dev/null")
    speedups = []
    for name in TRACES:
        workload = bench.workload(name)
        perf = workload.reference("perf script", "perf", "script", "-i", f"{name}.data", "--ns", "--itrace=cr",
                                  "-F", "tid,time,flags,ip,addr,sym,dso")
        workload.perfreel("perfetto", jobs=1, against=perf)
        speedups.append(perf[1] / workload.perfreel("perfetto", against=perf)[1])
        workload.perfreel("perfetto.gz", "perfetto:null.gz", against=perf)
        workload.perfreel("chrome", "chrome:/dev/null", against=perf)
        workload.perfreel("perfetto, to disk", "perfetto:written", against=perf)
    (bench.folder / "written").unlink()
    print(f"Perfetto against perf script, geometric mean: {statistics.geometric_mean(speedups):.1f} x")
    for name in ["sqlite-tenth", "sqlite-cyc"]:
        bench.workload(name).perfreel("perfetto")
    demo = HERE.parent.parent / "testdata/demo"
    bench.workload("demo", demo / "demo.data", f"--symfs={demo}").perfreel("perfetto")
