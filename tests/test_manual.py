"""The help, the completion and the manual agree, and the examples of perfreel(1) and perfreel-ci(7) run."""
import os
import re
import shutil
import subprocess

from support import BUILD, TOP, Case, run
from support.simulated import simulate, workload


def page(name):
    return (TOP / "man" / name).read_text().replace("\\-", "-").replace("\\e", "\\")


def tags(section):
    """The words in the tags of a section of perfreel(1)."""
    text = re.search(rf"\.SH {section}\n(.*?)\n\.SH", page("perfreel.1"), re.S)[1]
    return {word for tag in re.findall(r"\.TP.*\n\.B[IR]? (.*)", text) for word in re.sub(r'".*?"', " ", tag).split()}


def complete(*words):
    script = '. "$0"; COMP_WORDS=(perfreel "$@"); COMP_CWORD=$#; _perfreel; echo "${COMPREPLY[@]}"'
    return set(run("bash", "-c", script, TOP / "src/cli/perfreel.bash", *words).split())


class InStep(Case):
    def test_options(self):
        options = set(re.findall(r"^  (?:-\w, )?(--[\w-]+)", self.perfreel("--help").stdout, re.M))
        self.assertIn("--output", options)
        self.assertEqual({tag for tag in tags("OPTIONS") if tag.startswith("--")}, options)
        self.assertEqual(complete("--"), options)

    def test_formats(self):
        formats = set(re.findall(r"^  (\w+)", self.perfreel("--help").stdout.split("Formats:")[1], re.M))
        self.assertEqual(tags("FORMATS"), formats)
        self.assertEqual(complete("-o", ""), {f"{name}:" for name in formats})

    def test_choices(self):
        for option in ["--weight", "--group-by"]:
            choices = set(re.search("one of (.*)", self.perfreel(f"{option}=?", status=2).stderr)[1].split(", "))
            self.assertEqual(complete(option, "="), choices)
            self.assertLessEqual(choices, set(re.findall(r"\w+", page("perfreel.1"))))

    def test_summary_keys(self):
        self.assertEqual(tags("THE SUMMARY"), set(self.summary(workload("fibers"))))

    def test_warning_codes(self):
        sources = "".join(path.read_text() for path in TOP.glob("src/**/*.c"))
        pages = "".join(path.read_text() for path in TOP.glob("man/*.[17]"))
        codes = set(re.findall(r'\bwarnings_add\([^,"]*,\s*"(\w+)"', sources))
        self.assertIn("too_deep", codes)
        self.assertEqual({code for code in codes if code not in pages}, set())


class Examples(Case):
    def shell(self, script):
        environment = os.environ | {"PATH": f"{self.folder}:{BUILD}:{os.environ['PATH']}", "HOME": str(self.folder)}
        return subprocess.run(["sh", "-ec", script], cwd=self.folder, env=environment, capture_output=True, text=True)

    def test_reference(self):
        shutil.copy(workload("detours"), self.folder / "perf.data")
        for example in re.findall(r"\.EX\n(.*?)\.EE", page("perfreel.1"), re.S):
            done = self.shell(example)
            self.assertEqual(done.returncode, 0, done.stderr)
        self.assertEqual(len(list(self.folder.glob("*.pftrace"))), 4)

    def test_ci_job(self):
        """The simulator's recordings stand in for those of perf record, which needs a CPU with PT."""
        (self.folder / "perf").write_text("#!/bin/sh\ncp next.data bench.data\n")
        (self.folder / "perf").chmod(0o755)
        once, job, unresolved = re.findall(r"\.EX\n(.*?)\.EE", page("perfreel-ci.7"), re.S)
        shutil.copy(workload("detours"), self.folder / "next.data")
        self.assertEqual([self.shell(script).returncode for script in (once, job, unresolved)], [0, 0, 0])
        simulate(self.folder, "next", [workload("detours").with_suffix(""), "22"])
        self.assertEqual(self.shell(job).returncode, 3)
        self.assertEqual(self.shell(f"cp current.csv baseline.csv; {job}").returncode, 0)
