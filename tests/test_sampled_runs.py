"""Real perf record runs, judged by perf script."""
import collections
import os
import re
import shutil
import subprocess

import pytest

import support
from support import assert_loads_in_perfetto

PROGRAMS = support.TESTS / "programs"


def perf(folder, *arguments):
    return support.run("perf", *arguments, cwd=folder, env=os.environ | {"HOME": str(folder)})


def record(folder, *arguments):
    support.require("perf")
    if subprocess.run(["perf", "stat", "-e", "cpu-clock", "true"], capture_output=True).returncode:
        pytest.skip("perf may not record here")
    perf(folder, "record", "-q", "-o", "perf.data", "-e", "cpu-clock", *arguments)


def build(folder, compiler, *flags):
    support.require(compiler)
    support.run(compiler, "-O2", "-pthread", *flags, PROGRAMS / "threads.cc", "-o", "threads", cwd=folder)


def threads(folder, call_graph):
    build(folder, "g++", "-g", "-fno-omit-frame-pointer")
    record(folder, "--call-graph", call_graph, "./threads", 200, 5)
    (folder / "perf.txt").write_text(perf(folder, "script", "-i", "perf.data", "--no-inline", "--no-demangle"))


def perf_stacks(text):
    """Counts the stacks, outermost first. A name is None where either side may have none."""
    stacks = collections.Counter()
    for sample in text.strip().split("\n\n"):
        frames = re.findall(r"^\s+([0-9a-f]+) (\S+?)(?:\+0x[0-9a-f]+)? \((.*)\)$", sample, re.MULTILINE)
        stacks[tuple(normal(name, path) for address, name, path in reversed(frames) if address != "f" * 16)] += 1
    return stacks


def normal(name, path=""):
    is_nameless = name in ("[unknown]", "__restore_rt") or "+0x" in name or "vdso" in name + path
    name = name.replace("_dl_start_user", "_start")  # a label within it
    name = re.sub(r"^(__GI_)?(__libc_|__)?(c(?=free))?", "", name)  # perf picks other aliases
    return None if is_nameless else name.split("@@")[0].split("@GLIBC")[0].removesuffix(".cold")


def our_stacks(folded):
    stacks = collections.Counter()
    for stack, count in folded.items():
        stacks[tuple(map(normal, stack.split(";")[1:]))] += count
    return stacks


def agreement(ours, theirs):
    return sum((ours & theirs).values()) / sum(theirs.values())


# Threads


def stacks_of(perfreel, *arguments):
    return perfreel.folded(*arguments, "--weight", "samples")


@pytest.mark.parametrize("call_graph", ["fp", "dwarf"])
def test_stacks_are_those_of_perf_script(perfreel, once, call_graph):
    folder = once(threads, call_graph)
    ours = our_stacks(stacks_of(perfreel, folder / "perf.data", "--no-inline", "--no-demangle"))
    theirs = perf_stacks((folder / "perf.txt").read_text())
    assert agreement(ours, theirs) >= 0.99, (ours - theirs, theirs - ours)


@pytest.mark.parametrize("call_graph", ["fp", "dwarf"])
def test_text_of_a_run_gives_the_same_stacks(perfreel, once, call_graph):
    folder = once(threads, call_graph)
    from_data = our_stacks(stacks_of(perfreel, folder / "perf.data", "--no-inline"))
    from_text = our_stacks(stacks_of(perfreel, folder / "perf.txt"))
    assert agreement(from_data, from_text) >= 0.99, from_text - from_data


def test_unwinding_passes_signal_frames_and_the_vdso(perfreel, once):
    stacks = stacks_of(perfreel, once(threads, "dwarf") / "perf.data")
    for leaf in "on_signal;middle;innermost", "read_clock;.*(vdso|clock_gettime)":
        found = [stack for stack in stacks if re.search(leaf, stack)]
        assert found, leaf
        assert [stack for stack in found if ";work;" not in stack] == []


def test_slices_have_their_file_and_line(perfreel, tmp_path, once):
    perfreel(once(threads, "fp") / "perf.data", "-o", "out.pftrace")
    assert_loads_in_perfetto(tmp_path / "out.pftrace")
    rows = support.perfetto_sql(
        tmp_path / "out.pftrace", """
            select distinct name, extract_arg(arg_set_id, 'source.file_name'),
                   extract_arg(arg_set_id, 'source.line_number')
            from slice where name in ('descend', 'middle') order by name""")
    lines = (PROGRAMS / "threads.cc").read_text().splitlines()
    assert [row[:2] for row in rows] == [[name, str(PROGRAMS / "threads.cc")] for name in ("descend", "middle")]
    for name, _, line in rows:
        assert f"void {name}(" in lines[int(line) - 1]


def test_output_is_the_same_at_any_jobs(perfreel, once):
    outputs = [perfreel(once(threads, "dwarf") / "perf.data", "-j", jobs, "-o", "perfetto:-").stdout for jobs in (1, 3)]
    assert outputs[0] == outputs[1]


@pytest.mark.parametrize("call_graph, remedy", [("fp", "perf_event_max_stack"), ("dwarf,1024", "dwarf,65528")])
def test_deep_stacks_are_marked_as_cut(perfreel, tmp_path, once, call_graph, remedy):
    shutil.copy(once(threads, "fp") / "threads", tmp_path)
    record(tmp_path, "--call-graph", call_graph, "./threads", 15, 300)
    deep = [stack for stack in stacks_of(perfreel) if "descend;middle" in stack]
    assert deep
    assert {stack.split(";")[1] for stack in deep} == {"[truncated]"}
    summary = perfreel.summary()
    assert summary["truncated_percent"] > 0
    assert remedy in str([w for w in summary["warnings"] if w["code"] == "truncated_stacks"])


def test_missing_frame_pointers_are_reported_by_program(perfreel, tmp_path):
    build(tmp_path, "g++", "-fomit-frame-pointer")
    record(tmp_path, "-g", "./threads", 20, 5)
    messages = [w["message"] for w in perfreel.summary()["warnings"] if w["code"] == "no_frame_pointers"]
    assert re.search(r"threads \(\d", str(messages))


# Debug info: one program, with what describes it kept in every way there is.


def stacks_of_run(perfreel, *arguments):
    record(perfreel.folder, "-N", "--call-graph", "dwarf", "./threads", 15, 1)
    return "\n".join(perfreel.folded(*arguments))


def tool(tmp_path, *command):
    support.require(command[0])
    return support.run(*command, cwd=tmp_path)


@pytest.mark.parametrize("way", (["g++", "-gdwarf-4", "-gz"], ["g++", "-g", "-gsplit-dwarf"], ["clang++-19", "-g"],
                                 ["clang++-19", "-gdwarf-4", "-gsplit-dwarf"]))
def test_inlined_frames(perfreel, tmp_path, way):
    build(tmp_path, *way)
    assert re.search(r";work;descend;descend;middle[(int)]*;innermost", stacks_of_run(perfreel))
    assert "middle" not in "".join(perfreel.folded("--no-inline"))


def test_a_missing_dwo_file_is_reported(perfreel, tmp_path):
    build(tmp_path, "g++", "-g", "-gsplit-dwarf")
    for part in tmp_path.glob("*.dwo"):
        part.unlink()
        os.mkfifo(part)
    assert ";work;descend;descend" in stacks_of_run(perfreel)
    assert "missing_debug_info" in perfreel.warning_codes()


def test_separate_debug_file_shared_by_dwz(perfreel, tmp_path, once):
    support.require("dwz")
    shutil.copy(once(threads, "fp") / "threads", tmp_path)
    shutil.copy(tmp_path / "threads", tmp_path / "twin")
    tool(tmp_path, "dwz", "-m", "common.debug", "-M", "common.debug", "threads", "twin")
    tool(tmp_path, "objcopy", "--only-keep-debug", "threads", "threads.debug")
    tool(tmp_path, "objcopy", "--strip-all", "--add-gnu-debuglink=threads.debug", "threads")
    assert ";work;descend;descend;middle;innermost" in stacks_of_run(perfreel)
    (tmp_path / "common.debug").unlink()
    assert "missing_debug_info" in perfreel.warning_codes()


def test_mini_debug_info(perfreel, tmp_path, once):
    shutil.copy(once(threads, "fp") / "threads", tmp_path)
    tool(tmp_path, "objcopy", "--only-keep-debug", "threads", "mini")
    tool(tmp_path, "objcopy", "--strip-debug", "mini")
    tool(tmp_path, "xz", "mini")
    tool(tmp_path, "objcopy", "--strip-all", "--add-section", ".gnu_debugdata=mini.xz", "threads")
    assert ";main;work;descend;descend" in stacks_of_run(perfreel)


@pytest.mark.parametrize("flags",
                         (["-g", "-fno-asynchronous-unwind-tables", "-fno-exceptions"], ["-Wl,--no-eh-frame-hdr"]))
def test_unwinding_without_the_usual_tables(perfreel, tmp_path, flags):
    build(tmp_path, "g++", "-fomit-frame-pointer", *flags)
    assert ";main;work;descend;descend" in stacks_of_run(perfreel)


# Bursts


@pytest.mark.parametrize("flags", [[], ["--switch-events"]])
def test_idle_time_stays_empty(perfreel, tmp_path, flags):
    """Slices are measured against the thread's own clock, which the machine's load does not move."""
    support.run("cc", "-O1", PROGRAMS / "bursts.c", "-o", tmp_path / "bursts")
    record(tmp_path, "-g", *flags, "./bursts")
    slices = perfreel.slices()
    busy = sum(piece.end - piece.start for piece in slices if piece.depth == 0)
    busy -= sum(piece.end - piece.start for piece in slices if piece.name == "[off-cpu]")
    assert busy / (20 * 2e6) == pytest.approx(1, abs=0.4)
