"""CoreSight traces of real AArch64 programs, against the simulator's truth and against perf."""
import collections
import json

import pytest

from support import require, require_built, require_x86, run
from support.simulated import PTSIM, qemu_takes_plugins, score

BUILDS = {"detours.cc": "g++ -O2 -pthread -mbranch-protection=standard", "fibers.c": "gcc -O2 -static",
          "jumps.c": "gcc -O2", "unwinding.cc": "g++ -O2 -pthread -s"}


def make_run(folder, source):
    compiler, *flags = f"aarch64-linux-gnu-{BUILDS[source]}".split()
    require_x86()
    require("qemu-aarch64", compiler)
    if not qemu_takes_plugins():
        pytest.skip("needs a qemu-aarch64 that takes plugins, as in Debian 12; a static one does not")
    run(compiler, *flags, "-o", folder / "program", PTSIM / "programs" / source)
    run(PTSIM / "ptsim", "run", folder / "run", folder / "program", *["5"] * (source == "detours.cc"))


@pytest.fixture
def replay(once, tmp_path):
    """Writes perf.data, and returns the program that ran."""
    def replayed(source, *options):
        require_built("HAVE_OPENCSD")
        folder = once(make_run, source)
        run(PTSIM / "ptsim", "replay", "-o", tmp_path / "perf.data", *options, folder / "run")
        return folder / "program"
    return replayed


def check(perfreel, least_score, *score_options):
    recording = perfreel.folder / "perf.data"
    folded = perfreel("--weight=instructions", "--no-demangle", "--group-by=none", "-ofolded:-",
                      "-osummary:summary").stdout
    truth, summary = (json.loads((perfreel.folder / name).read_text()) for name in ("perf.data.totals", "summary"))
    for key in ["threads", "instructions", "calls", "returns"]:
        assert summary[key] == truth[key], key
    # An overflow within a signal handler can also make the return from it count as lost trace.
    assert summary["gaps"].pop("lost") <= truth["overflows"] // 4
    assert summary["gaps"] == {"overflow": truth["overflows"], "missing_code": 0, "mismatch": 0}
    assert summary["clamped_times"] == 0
    assert score(recording, folded, *score_options) >= least_score


@pytest.mark.parametrize("source", BUILDS)
def test_exceptions_jumps_signals_and_fibers(perfreel, replay, source):
    replay(source)
    check(perfreel, 99.9)


@pytest.mark.parametrize("options", ["--per-thread", "--trbe --retstack", "--cpus=4 --cpu-wide"])
def test_other_ways_to_record(perfreel, replay, options):
    replay("detours.cc", *options.split())
    check(perfreel, 99.9)


def test_overflows(perfreel, replay):
    replay("detours.cc", "--overflow-every=100000")
    check(perfreel, 95, "--truncated")


def test_branches_are_perfs(perfreel, replay):
    """perf leaves out a branch that an interrupt follows at once, and with timestamps those that end an AUX record."""
    require("perf")
    program = replay("fibers.c", "--per-thread")
    if "libopencsd: [ OFF" in run("perf", "version", "--build-options"):
        pytest.skip("perf was built without OpenCSD")
    lines = run("perf", "script", "--itrace=b", "-F", "ip,addr", cwd=perfreel.folder).splitlines()
    theirs = {(source, target): count for (source, _, target), count in
              collections.Counter(tuple(line.split()) for line in lines).items() if "0" not in (source, target)}
    rows = map(str.split, perfreel("--profile-for", program, "-obolt:-").stdout.splitlines())
    ours = collections.Counter({(row[1], row[2]): int(row[3]) for row in rows if row[0] == "B"})
    theirs = collections.Counter(theirs)
    assert theirs and not theirs - ours and sum((ours - theirs).values()) <= 3


def test_same_bytes_at_any_number_of_jobs(perfreel, replay):
    replay("detours.cc", "--overflow-every=100000", "--retstack")
    for jobs in 1, 5:
        perfreel(f"-j{jobs}", f"-o{jobs}.pftrace")
    assert (perfreel.folder / "1.pftrace").read_bytes() == (perfreel.folder / "5.pftrace").read_bytes()


def test_damage_costs_no_more_than_the_way_to_the_next_sync_point(perfreel, replay):
    replay("detours.cc", "--trbe")
    whole, recording = perfreel.summary()["instructions"], perfreel.folder / "perf.data"
    data = bytearray(recording.read_bytes())
    place = data.index(bytes(11) + b"\x80\x01", len(data) // 2) + 100
    data[place:place + 16] = b"\x08" * 16
    recording.write_bytes(data)
    summary = perfreel.summary()
    assert summary["gaps"]["mismatch"] == 1
    assert 0.95 * whole < summary["instructions"] < whole
