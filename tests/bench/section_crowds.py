"""Written recordings with very many of one thing, whole and a tenth of each."""
from measure import HERE


def run(bench):
    bench.quietly(HERE / "crowds", bench.folder)
    for crowd in ["threads", "mappings", "switches", "processes"]:
        for tenths in [1, 10]:
            bench.workload(f"{crowd}-{tenths}").perfreel("perfetto")
    for tenths in [1, 10]:
        bench.workload(f"stacks-{tenths}").perfreel("flamegraph", "flamegraph:/dev/null")
    for tenths in [1, 10]:
        workload = bench.workload(f"set-{tenths}", f"set-{tenths}")
        workload.perfreel("perfetto --split", "perfetto:/dev/null", "--split", against=workload.perfreel("perfetto"))
