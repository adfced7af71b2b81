"""Costs by line against the table of functions, and the pace of a listing. The PT is simulated."""
import json

from measure import HERE, JOBS


def run(bench):
    bench.quietly(HERE.parent / "ptsim/make-workloads", bench.folder, "large")
    for name in "sqlite", "compiler":
        workload = bench.workload(name)
        for jobs in sorted({1, JOBS}):
            for output in "callgrind", "pprof":
                times, = workload.ratios(workload.command("functions:-", jobs),
                                         workload.command(f"{output}:/dev/null", jobs))
                print(f"{name:14} {output} -j{jobs} takes {times:.2f} x the time of functions")
    _, seconds = bench.workload("sqlite-tenth").perfreel("listing", "listing:/dev/null", jobs=1)
    instructions = json.loads((bench.folder / "sqlite-tenth.data.totals").read_text())["instructions"]
    print(f"{'sqlite-tenth':14} listing -j1 takes {seconds / instructions * 1e6:.3f} microseconds an instruction")
