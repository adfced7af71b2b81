"""Written recordings with very many of one thing, whole and a tenth of each."""
from measure import HERE


def run(bench):
    bench.quietly(HERE / "crowds", bench.folder)
    for crowd in ["threads", "mappings", "switches"]:
        for tenths in [1, 10]:
            bench.workload(f"{crowd}-{tenths}").perfreel("perfetto")
