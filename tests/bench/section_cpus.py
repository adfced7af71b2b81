"""Simulated Intel PT of 300 processes on 256 CPUs, with over three calls to a byte; and a tenth of it."""
from measure import HERE

PTSIM = HERE.parent / "ptsim"


def run(bench):
    for name, requests in ("cpus-tenth", 50), ("cpus", 500):
        if not (bench.folder / f"{name}.data").exists():
            bench.quietly("cc", "-O2", "-pthread", "-o", name, PTSIM / "programs/dense_calls.c")
            bench.quietly(PTSIM / "ptsim", "run", f"{name}.run", f"./{name}", "1", str(requests))
            bench.quietly(PTSIM / "ptsim", "replay", "-o", f"{name}.data", "--cpus", "256", *[f"{name}.run"] * 300)
        bench.workload(name).perfreel("perfetto")
    for jobs in [8, 32]:
        bench.workload("cpus").perfreel("perfetto", jobs=jobs)
