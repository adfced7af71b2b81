"""Timelines of real sampled runs, against perf script, and against samply if it is on the PATH."""
import shutil

from measure import HERE


def run(bench):
    bench.quietly(HERE / "make-sampled", bench.folder)
    for name in ["fp-short", "fp", "dwarf", "dwarf-long"]:
        workload, data = bench.workload(name), f"{name}.data"
        if name != "dwarf-long":
            workload.perfreel("perfetto", against=workload.reference("perf script", "perf", "script", "-i", data))
        if shutil.which("samply"):
            samply = workload.reference("samply", "samply", "import", "--save-only", "-o", "/dev/null", data)
            workload.perfreel("perfetto", against=samply)
    bench.workload("fp-tenth").perfreel("perfetto")
