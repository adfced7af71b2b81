"""Real runs, whose samples must go to the same command, program and function as in perf report.

Set PERF to a command to judge by another perf."""
import collections
import csv
import os
import shlex

import pytest

import support

PERF = shlex.split(os.environ.get("PERF", "perf"))
OWN_PROGRAMS = {"renaming", "first.so", "second.so"}
SCRIPT = """
for round in 1 2 3; do
    i=0; while [ $i -lt 500 ]; do i=$((i + 1)); done
    seq 20000 | sort -r | env nice md5sum
done >/dev/null
exec ./renaming ./first.so ./second.so ./first.so
"""
USER = "-e cpu-clock:u -F 4000"
MODES = {
    "plain": USER,
    "frame_pointers": f"{USER} -g",
    "dwarf": "-e cpu-clock:u -F 1000 --call-graph dwarf,1024",
    "compressed": f"{USER} -g -z",
    "threads": f"{USER} --threads",
    "per_thread": f"{USER} --per-thread",
    "no_inherit": f"{USER} --no-inherit",
    "build_ids_in_mappings": f"{USER} --buildid-mmap",
    "switches": f"{USER} --switch-events --sample-cpu",
    "data_addresses": f"{USER} -d",
    "monotonic_clock": f"{USER} -k mono",
    "overwrite": f"{USER} --overwrite",
    "page_faults": "-e page-faults:u -c 1",
    "kernel": "-e task-clock -F 4000 -g",
}


def make_programs(folder):
    support.require("cc", "perf")
    compile_ = ["cc", "-O1", "-fno-omit-frame-pointer", support.TESTS / "programs/renaming.c", "-pthread"]
    support.run(*compile_, "-o", folder / "renaming", "-ldl")
    for name in ("first", "second"):
        support.run(*compile_, "-shared", "-fPIC", f"-DPLUGIN={name}", "-o", folder / f"{name}.so")


def key(command, program, function):
    """perf prefers other aliases in system libraries, and has other words for what has no name."""
    program = "[kernel]" if program.startswith("[kernel") else "" if program == "[unknown]" else program
    is_named = not function.startswith(("0x", "[unknown]", f"{program}+", "_")) and "@plt" not in function
    return command, program, function if program in OWN_PROGRAMS and is_named else ""


def counts_of_perf(recording, environment):
    report = support.run(*PERF, "report", "-i", recording, "--stdio", "--no-children", "-g", "none", "--no-inline",
                         "-t", "\t", "--fields", "sample,comm,dso,sym", "--column-widths", "9,20,99,99",
                         env=environment)
    counts = collections.Counter()
    for line in report.splitlines():
        if line.strip() and not line.startswith("#"):
            samples, command, program, function = (field.strip() for field in line.split("\t")[:4])
            counts[key(command, program, function[len("[.] "):])] += int(samples)
    return counts


def counts_of_perfreel(perfreel, recording):
    options = [recording, "--weight=samples", "--no-inline"]
    by_command = collections.Counter()
    for stack, samples in perfreel.folded(*options).items():
        by_command[stack.split(";")[0]] += samples
    counts = collections.Counter()
    for command, samples in by_command.items():
        rows = list(csv.DictReader(perfreel(*options, f"--comm={command}", "-o", "csv:-").stdout.splitlines()))
        assert sum(int(row["self"]) for row in rows) == samples
        for row in rows:
            counts[key(command, row["program"], row["function"])] += int(row["self"])
    return +counts


@pytest.mark.parametrize("mode", MODES)
def test_samples_are_those_of_perf_report(perfreel, once, tmp_path, mode):
    recording, text = tmp_path / "perf.data", tmp_path / "perf.txt"
    environment = os.environ | {"HOME": str(tmp_path), "DEBUGINFOD_URLS": ""}
    if mode == "kernel" and os.getuid():
        pytest.skip("only root samples the kernel")
    support.run(*PERF, "record", "-q", "-N", *MODES[mode].split(), "-o", recording, "sh", "-c", SCRIPT,
                cwd=once(make_programs), env=environment)
    expected = counts_of_perf(recording, environment)
    assert {"starter", "odd", "even"} <= {command for command, _, _ in expected} or mode == "page_faults"
    assert counts_of_perfreel(perfreel, recording) == expected

    text.write_text(support.run(*PERF, "script", "-i", recording, "--no-inline", env=environment))
    assert counts_of_perfreel(perfreel, text) == expected
