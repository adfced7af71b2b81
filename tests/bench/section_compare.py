"""A comparison of two traces of a compiler, against converting both."""
import shlex

from measure import HERE, JOBS


def run(bench):
    bench.quietly(HERE.parent / "ptsim/make-workloads", bench.folder, "large")
    workload = bench.workload("compiler")
    table = shlex.join(map(str, workload.command("functions:-", JOBS, "--weight=instructions")))
    gate = workload.command("diff:-", JOBS, "--baseline=compiler.data", "--max-regression=2")
    ratio, = workload.ratios(["sh", "-c", f"{table} && {table}"], gate)
    print(f"{workload.name:14} diff -j{JOBS} takes {ratio:.2f} x the time of functions for both sides")
