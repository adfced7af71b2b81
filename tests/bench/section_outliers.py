"""The output outliers against the table of functions, and its memory as the calls grow tenfold."""
from measure import HERE, JOBS


def run(bench):
    bench.quietly(HERE.parent / "ptsim/make-workloads", bench.folder, "large")
    for name in "sqlite-tenth", "sqlite-cyc":
        bench.workload(name).perfreel("outliers", "outliers:-")
    workload = bench.workload("sqlite")
    ranked, selected = workload.ratios(workload.command("functions:-", JOBS), workload.command("outliers:-", JOBS),
                                       workload.command("outliers:-", JOBS, "--function=sqlite3BtreeInsert"))
    print(f"{'sqlite':14} outliers takes {ranked:.2f} x the time of functions, and {selected:.2f} x with --function")
