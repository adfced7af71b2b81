"""The examples of the README and of perfreel-pt(7) run."""
import os
import re
import shutil

from support import BUILD, TOP, Case, require, run
from support.simulated import PTSIM

PROGRAM = """
static volatile unsigned sink;
__attribute__((noinline)) void handle_request(unsigned size) { while (size--) sink += size % 3 ? 1 : size; }
int main(int count, char **words) { for (unsigned i = 1; i < (count > 1 ? 20000 : 200); i++) handle_request(i); }
"""

# The simulator stands in for a CPU with PT. Samples are perf's own, of a run that is long enough to have some.
PERF = """#!/bin/sh
case $* in
*intel_pt*) {ptsim} run log ./program && {ptsim} replay -o perf.data log ;;
*) shift; exec {perf} record -q -e cpu-clock:u "$@" long ;;
esac
"""


class Examples(Case):
    def run_examples(self, script):
        require("qemu-x86_64", "perf")
        run("cc", "-xc", "-O1", "-g", "-fno-omit-frame-pointer", "-o", self.folder / "program", "-", input=PROGRAM)
        (self.folder / "perf").write_text(PERF.format(ptsim=PTSIM / "ptsim", perf=shutil.which("perf")))
        (self.folder / "perf").chmod(0o755)
        environment = os.environ | {"PATH": f"{self.folder}:{BUILD}:{os.environ['PATH']}", "HOME": str(self.folder)}
        return run("sh", "-ec", script, cwd=self.folder, env=environment)

    def test_readme(self):
        require("perf")
        if os.system("perf record -q -e cpu-clock:u -o /dev/null true >/dev/null 2>&1"):
            self.skipTest("perf cannot record here")
        script = "\n".join(re.findall(r"^    \$ (.*)", (TOP / "README").read_text(), re.M))
        self.assertIn("handle_request", self.run_examples(script))
        for name in ["perf.pftrace", *re.findall(r"-o (?:\w+:)?([\w.]+)(?=\s|$)", script)]:
            self.assertGreater((self.folder / name).stat().st_size, 0, name)

    def test_page_on_pt(self):
        page = (TOP / "man/perfreel-pt.7").read_text().replace("\\-", "-")
        self.run_examples("".join(re.findall(r"\.EX\n(.*?)\.EE", page, re.S)))
        self.assertRegex((self.folder / "listing.txt").read_text(), r" handle_request\+0x0\t")
