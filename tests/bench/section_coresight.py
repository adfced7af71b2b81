"""A timeline of a simulated CoreSight trace, against perf script. The program is Debian's sqlite3 for arm64."""
from measure import HERE

PTSIM = HERE.parent / "ptsim"


def make_workload(bench):
    bench.quietly(HERE.parent.parent / ".ci/unpack-arm64", "sqlite3", "libsqlite3-0", "libc6", "libreadline8",
                  "libtinfo6", "zlib1g")
    (bench.folder / "etm.sql").write_text((PTSIM / "programs/queries.sql").read_text().replace("60000", "6900"))
    bench.quietly("env", f"QEMU_LD_PREFIX={bench.folder}/root", PTSIM / "ptsim", "run", "etm.run",
                  "root/usr/bin/sqlite3", ":memory:", ".read etm.sql")
    bench.quietly(PTSIM / "ptsim", "replay", "-o", "sqlite-etm.data", "etm.run")


def run(bench):
    if not (bench.folder / "sqlite-etm.data").exists():
        make_workload(bench)
    workload = bench.workload("sqlite-etm")
    perf = workload.reference("perf script", "perf", "script", "-i", "sqlite-etm.data", "--ns", "--itrace=cr",
                              "-F", "tid,time,flags,ip,addr,sym,dso")
    workload.perfreel("perfetto", jobs=1, against=perf)
    workload.perfreel("perfetto", against=perf)

    bench.quietly("perf", "record", "-q", "-N", "-e", "cpu-clock", "-F", "5000", "-o", "profile",
                  *workload.command("perfetto:/dev/null", 1))
    programs = bench.quietly("perf", "script", "-i", "profile", "-F", "ip,dso").splitlines()
    print(f"Share inside OpenCSD: {sum('libopencsd' in program for program in programs) / len(programs):.0%}")
