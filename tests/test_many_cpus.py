"""Traces of a large server, where the chunks of many CPUs wait for each other."""
import json

from support import run
from support.simulated import PTSIM, score, simulate


def test_threads_that_migrate_among_many_cpus(perfreel, tmp_path):
    run("cc", "-O2", "-pthread", "-o", tmp_path / "dense", PTSIM / "programs/dense_calls.c")
    recording = simulate(tmp_path, "dense", ["./dense", "24", "12"], "--cpus", "32", "--psb-period", "0")
    truth = json.loads(recording.with_suffix(".data.totals").read_text())
    summary = perfreel.summary(recording)
    assert (summary["instructions"], summary["calls"]) == (truth["instructions"], truth["calls"])
    assert summary["clamped_times"] == 0
    folded = perfreel(recording, "--weight=instructions", "--group-by=none", "-o", "folded:-").stdout
    assert score(recording, folded) >= 99.9

    for jobs in 1, 5:
        perfreel(recording, f"-j{jobs}", f"-o{jobs}.pftrace")
    assert (tmp_path / "1.pftrace").read_bytes() == (tmp_path / "5.pftrace").read_bytes()
