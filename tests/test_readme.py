"""The examples of the README and of perfreel-pt(7) run."""
import os
import re
import shutil

import pytest

from support import BUILD, TOP, require, run
from support.simulated import PTSIM, require_simulator

PROGRAM = """
#include <unistd.h>
static volatile unsigned sink;
__attribute__((noinline)) void handle_request(unsigned size) { while (size--) sink += size % 3 ? 1 : size; }
int main(int count, char **words) {
    for (unsigned i = 1; i < (count > 1 ? 20000 : 200); i++) handle_request(i);
    return count > 1 ? usleep(10000) : 0;
}
"""

# The simulator stands in for a CPU with PT. Samples are perf's own, of a longer run that also waits.
# Without -o, perf would write them to its standard output, which is a pipe here.
PERF = """#!/bin/sh
case $* in
*intel_pt*) {ptsim} run log ./program && {ptsim} replay -o perf.data log ;;
*) shift; exec {perf} record -q -o perf.data -e cpu-clock:u "$@" long ;;
esac
"""


def run_examples(tmp_path, script):
    require_simulator()
    require("perf")
    (tmp_path / "program.c").write_text(PROGRAM)
    run("cc", "-O1", "-g", "-fno-omit-frame-pointer", "-o", "program", "program.c", cwd=tmp_path)
    (tmp_path / "perf").write_text(PERF.format(ptsim=PTSIM / "ptsim", perf=shutil.which("perf")))
    (tmp_path / "perf").chmod(0o755)
    environment = os.environ | {"PATH": f"{tmp_path}:{BUILD}:{os.environ['PATH']}", "HOME": str(tmp_path)}
    return run("sh", "-ec", script, cwd=tmp_path, env=environment)


def test_readme(tmp_path):
    require("perf")
    if os.system("perf record -q -e cpu-clock:u -o /dev/null true >/dev/null 2>&1"):
        pytest.skip("perf cannot record here")
    script = "\n".join(re.findall(r"^    \$ (.*)", (TOP / "README").read_text(), re.M))
    assert "handle_request" in run_examples(tmp_path, script)
    for name in ["perf.pftrace", *re.findall(r"-o (?:\w+:)?([\w.]+)(?=\s|$)", script)]:
        assert (tmp_path / name).stat().st_size > 0, name


def test_page_on_pt(tmp_path):
    page = (TOP / "man/perfreel-pt.7").read_text().replace("\\-", "-")
    run_examples(tmp_path, "".join(re.findall(r"\.EX\n(.*?)\.EE", page, re.S)))
    assert re.search(r" handle_request\+0x0\t", (tmp_path / "listing.txt").read_text())
