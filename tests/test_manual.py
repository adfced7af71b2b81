"""The help, the completion and the manual agree, and the examples of perfreel(1) and perfreel-ci(7) run."""
import os
import re
import shutil
import subprocess
import textwrap

from support import BUILD, TOP, run
from support.simulated import simulate


def page(name):
    return (TOP / "man" / name).read_text().replace("\\-", "-").replace("\\e", "\\")


def tags(section):
    """The words in the tags of a section of perfreel(1)."""
    text = re.search(rf"\.SH {section}\n(.*?)\n\.SH", page("perfreel.1"), re.S)[1]
    return {word for tag in re.findall(r"\.T[PQ].*\n\.B[IR]? (.*)", text)
            for word in re.sub(r'".*?"', " ", tag).split()}


def complete(*words):
    script = '. "$0"; COMP_WORDS=(perfreel "$@"); COMP_CWORD=$#; _perfreel; echo "${COMPREPLY[@]}"'
    return set(run("bash", "-c", script, TOP / "src/cli/perfreel.bash", *words).split())


# In step


def test_options(perfreel):
    options = set(re.findall(r"^  (?:-\w, )?(--[\w-]+)", perfreel("--help").stdout, re.M))
    assert "--output" in options
    assert {tag for tag in tags("OPTIONS") if tag.startswith("--")} == options
    assert complete("--") == options


def test_formats(perfreel):
    formats = set(re.findall(r"^  (\w+)", perfreel("--help").stdout.split("Formats:")[1], re.M))
    assert tags("FORMATS") == formats
    assert complete("-o", "") == {f"{name}:" for name in formats}


def test_choices(perfreel):
    for option in ["--weight", "--group-by"]:
        choices = set(re.search("one of (.*)", perfreel(f"{option}=?", status=2).stderr)[1].split(", "))
        assert complete(option, "=") == choices
        assert choices <= set(re.findall(r"[\w-]+", page("perfreel.1")))


def test_summary_keys(perfreel, workload):
    assert tags("THE SUMMARY") == set(perfreel.summary(workload("fibers"), "--baseline", workload("fibers")))


def test_warning_codes():
    sources = "".join(path.read_text() for path in TOP.glob("src/**/*.c"))
    pages = "".join(path.read_text() for path in TOP.glob("man/*.[17]"))
    codes = set(re.findall(r'\bwarnings_add\([^,"]*,\s*"(\w+)"', sources))
    assert "too_deep" in codes
    assert {code for code in codes if code not in pages} == set()


# Examples


def shell(tmp_path, script):
    environment = os.environ | {"PATH": f"{tmp_path}:{BUILD}:{os.environ['PATH']}", "HOME": str(tmp_path)}
    return subprocess.run(["sh", "-ec", script], cwd=tmp_path, env=environment, capture_output=True, text=True)


def test_reference(tmp_path, workload):
    shutil.copy(workload("detours"), tmp_path / "perf.data")
    for example in re.findall(r"\.EX\n(.*?)\.EE", page("perfreel.1"), re.S):
        done = shell(tmp_path, example)
        assert done.returncode == 0, done.stderr
    assert len(list(tmp_path.glob("*.pftrace"))) == 4


def test_ci_job(tmp_path, workload):
    """The simulator's recordings stand in for those of perf record, which needs a CPU with PT."""
    (tmp_path / "perf").write_text("#!/bin/sh\ncp next.data bench.data\n")
    (tmp_path / "perf").chmod(0o755)
    once, job, _, unresolved = re.findall(r"\.EX\n(.*?)\.EE", page("perfreel-ci.7"), re.S)
    shutil.copy(workload("detours"), tmp_path / "next.data")
    assert [shell(tmp_path, script).returncode for script in (once, job, unresolved)] == [0, 0, 0]
    simulate(tmp_path, "next", [workload("detours").with_suffix(""), "22"])
    assert shell(tmp_path, job).returncode == 3
    assert shell(tmp_path, f"cp current.pprof baseline.pprof; {job}").returncode == 0


def test_github_job(tmp_path):
    """The benchmark prints its own samples, which a stand-in for perf saves. make builds it from bench.sh."""
    (tmp_path / "perf").write_text('#!/bin/sh\n"$8" >"$6"\n')
    (tmp_path / "perf").chmod(0o755)
    steps = dict(re.findall(r"- name: (\w+)\n +run: \|\n((?: {10}.*\n)+)", page("perfreel-ci.7")))
    script = "GITHUB_STEP_SUMMARY=summary.md\n" + textwrap.dedent(steps["Record"] + steps["Compare"])
    for hashes, status, verdict in (500, 0, "Passed"), (700, 3, "Failed: .*`hash` grew"):
        for side, count in ("base", 500), ("now", hashes):
            shutil.rmtree(tmp_path / f"{side}-runs", ignore_errors=True)
            (tmp_path / side).mkdir(exist_ok=True)
            (tmp_path / side / "bench.sh").write_text("#!/bin/sh\n" + "".join(
                f'seq -f "bench $$ {second}.%06g: 250000 cpu-clock: 1130 {name} (/bench)" 1 250 {250 * samples}\n'
                for second, name, samples in [(1, "hash", count), (2, "sort", 500), (3, "parse", 500)]))
        done = shell(tmp_path, "rm -f summary.md */bench\n" + script)
        assert done.returncode == status, done.stderr
        assert re.search(verdict, (tmp_path / "summary.md").read_text(), re.S)
