"""Debian's kernel, booted under QEMU and traced by the simulator: see tests/ptsim/machine."""
import csv
import json
import os
import pathlib
import re
import tempfile

import pytest

from support import MANY_JOBS, assert_loads_in_perfetto, require, run
from support.simulated import PTSIM, assert_scores_with_overflows, require_simulator, score

MACHINE = PTSIM / "machine/machine"
KERNEL = pathlib.Path(os.environ.get("KERNEL_DIR", f"{tempfile.gettempdir()}/ptsim-kernel"))
RECORDINGS = {"process": [], "all": ["--cpu-wide"], "kernel": ["--kernel-only"]}


def boot(folder):
    """With retpolines and page-table isolation, unless KERNEL_OPTIONS says otherwise."""
    require_simulator()
    require("qemu-system-x86_64", "cpio")
    if not (KERNEL / "vmlinuz").exists():
        pytest.skip("needs a kernel: run tests/ptsim/machine/machine fetch")
    run(MACHINE, "run", folder, os.environ.get("KERNEL_OPTIONS", "pti=on spectre_v2=retpoline"))
    for name, options in RECORDINGS.items():
        run(MACHINE, "replay", folder, folder / name, *options)


@pytest.fixture
def machine(once, tmp_path):
    (tmp_path / ".debug").symlink_to(once(boot) / ".debug")
    return once(boot)


def check_counts_and_score(perfreel, recording, *score_options):
    perfreel(recording, "--weight=instructions", "--no-demangle", "--group-by=none", "-ofolded:stacks",
             "-osummary:summary")
    summary = json.loads((perfreel.folder / "summary").read_text())
    truth = json.loads(recording.with_suffix(".totals").read_text())
    for key in ["instructions", "calls", "returns"]:
        assert summary[key] == truth[key], key
    assert sum(summary["gaps"].values()) == summary["gaps"]["overflow"] == truth["overflows"]
    return score(recording, (perfreel.folder / "stacks").read_text(), *score_options)


@pytest.mark.parametrize("name", RECORDINGS)
def test_counts_and_stacks(perfreel, machine, name):
    assert check_counts_and_score(perfreel, machine / name) >= 99.9


def test_stacks_after_overflows_are_true_or_truncated(perfreel, machine):
    def score_at(period):
        run(machine / "replay", "--overflow-every", period, machine, recording)
        return check_counts_and_score(perfreel, recording, "--truncated")

    recording = perfreel.folder / "overflows"
    recording.mkdir()
    (recording / "kcore_dir").symlink_to(machine / "process/kcore_dir")
    assert_scores_with_overflows(97, score_at)


def test_perf_finds_no_error(machine):
    require("perf")
    assert run("perf", "--buildid-dir", machine / ".debug", "script", "-i", machine / "process", "--itrace=e") == ""


def test_system_calls_faults_signals_and_the_module_have_their_slices(perfreel, machine):
    stacks = "\n".join(perfreel.folded(machine / "process", "--weight=instructions"))
    for part in ["touch_pages;asm_exc_page_fault;exc_page_fault", "[syscall pwrite64];entry_SYSCALL_64",
                 "[syscall rt_sigreturn]", "touch_pages;on_fault", "on_alarm;fibonacci", "brd_submit_bio",
                 "run_a_child;fork;_Fork;ret_from_fork"]:
        assert part in stacks
    assert "_thunk" not in re.sub(r"preempt_schedule\w*_thunk", "", stacks)  # those are real functions


def test_system_calls_have_their_names_without_user_space_too(perfreel, machine):
    def calls(name):
        perfreel(machine / name, "-ocsv:table")
        with open(perfreel.folder / "table") as table:
            return {row["function"]: row["calls"] for row in csv.DictReader(table) if "[syscall " in row["function"]}

    assert calls("kernel") == calls("process")
    assert calls("process")["[syscall sched_setaffinity]"] == "24"


def test_the_timeline_is_the_same_at_any_jobs(perfreel, machine, tmp_path):
    for jobs in [1, MANY_JOBS]:
        perfreel(machine / "all", f"-j{jobs}", f"-o{jobs}.pftrace", f"-o{jobs}.csv")
    for suffix in ["pftrace", "csv"]:
        assert (tmp_path / f"1.{suffix}").read_bytes() == (tmp_path / f"{MANY_JOBS}.{suffix}").read_bytes()
    assert_loads_in_perfetto(tmp_path / "1.pftrace")
