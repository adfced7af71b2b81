"""Real perf record runs, judged by perf script."""
import collections
import os
import re
import shutil
import subprocess
import unittest

import support

PROGRAMS = support.TESTS / "programs"


def perf(folder, *arguments):
    return support.run("perf", *arguments, cwd=folder, env=os.environ | {"HOME": str(folder)})


def record(folder, *arguments):
    support.require("perf")
    if subprocess.run(["perf", "stat", "-e", "cpu-clock", "true"], capture_output=True).returncode:
        raise unittest.SkipTest("perf may not record here")
    perf(folder, "record", "-q", "-o", "perf.data", "-e", "cpu-clock", *arguments)


def build(folder, compiler, *flags):
    support.require(compiler)
    support.run(compiler, "-O2", "-pthread", *flags, PROGRAMS / "threads.cc", "-o", "threads", cwd=folder)


@support.fixture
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
    return None if is_nameless else name.split("@@")[0].split("@GLIBC")[0].removesuffix(".cold")


def our_stacks(folded):
    stacks = collections.Counter()
    for stack, count in folded.items():
        stacks[tuple(map(normal, stack.split(";")[1:]))] += count
    return stacks


def agreement(ours, theirs):
    return sum((ours & theirs).values()) / sum(theirs.values())


class Threads(support.Case):
    def stacks(self, *arguments):
        return self.folded(*arguments, "--weight", "samples")

    def test_stacks_are_those_of_perf_script(self):
        for call_graph in "fp", "dwarf":
            with self.subTest(call_graph):
                folder = threads(call_graph)
                ours = our_stacks(self.stacks(folder / "perf.data", "--no-inline", "--no-demangle"))
                theirs = perf_stacks((folder / "perf.txt").read_text())
                self.assertGreaterEqual(agreement(ours, theirs), 0.99, (ours - theirs, theirs - ours))

    def test_text_of_a_run_gives_the_same_stacks(self):
        for call_graph in "fp", "dwarf":
            with self.subTest(call_graph):
                folder = threads(call_graph)
                from_data = our_stacks(self.stacks(folder / "perf.data", "--no-inline"))
                from_text = our_stacks(self.stacks(folder / "perf.txt"))
                self.assertGreaterEqual(agreement(from_data, from_text), 0.99, from_text - from_data)

    def test_unwinding_passes_signal_frames_and_the_vdso(self):
        stacks = self.stacks(threads("dwarf") / "perf.data")
        for leaf in "on_signal;middle;innermost", "read_clock;.*(vdso|clock_gettime)":
            found = [stack for stack in stacks if re.search(leaf, stack)]
            self.assertTrue(found, leaf)
            self.assertEqual([stack for stack in found if ";work;" not in stack], [])

    def test_slices_have_their_file_and_line(self):
        self.perfreel(threads("fp") / "perf.data", "-o", "out.pftrace")
        self.assert_loads_in_perfetto(self.folder / "out.pftrace")
        rows = support.perfetto_sql(self.folder / "out.pftrace", """
            select distinct name, extract_arg(arg_set_id, 'source.file_name'),
                   extract_arg(arg_set_id, 'source.line_number')
            from slice where name in ('descend', 'middle') order by name""")
        lines = (PROGRAMS / "threads.cc").read_text().splitlines()
        self.assertEqual([row[:2] for row in rows], [[name, str(PROGRAMS / "threads.cc")] for name in ("descend", "middle")])
        for name, _, line in rows:
            self.assertIn(f"void {name}(", lines[int(line) - 1])

    def test_output_is_the_same_at_any_jobs(self):
        outputs = [self.perfreel(threads("dwarf") / "perf.data", "-j", jobs, "-o", "perfetto:-").stdout for jobs in (1, 3)]
        self.assertTrue(outputs[0] == outputs[1])

    def test_deep_stacks_are_marked_as_cut(self):
        shutil.copy(threads("fp") / "threads", self.folder)
        for call_graph, remedy in ("fp", "perf_event_max_stack"), ("dwarf,1024", "dwarf,65528"):
            with self.subTest(call_graph):
                record(self.folder, "--call-graph", call_graph, "./threads", 15, 300)
                deep = [stack for stack in self.stacks() if "descend;middle" in stack]
                self.assertTrue(deep)
                self.assertEqual({stack.split(";")[1] for stack in deep}, {"[truncated]"})
                summary = self.summary()
                self.assertGreater(summary["truncated_percent"], 0)
                self.assertIn(remedy, str([w for w in summary["warnings"] if w["code"] == "truncated_stacks"]))

    def test_missing_frame_pointers_are_reported_by_program(self):
        build(self.folder, "g++", "-fomit-frame-pointer")
        record(self.folder, "-g", "./threads", 20, 5)
        messages = [w["message"] for w in self.summary()["warnings"] if w["code"] == "no_frame_pointers"]
        self.assertRegex(str(messages), r"threads \(\d")


class DebugInfo(support.Case):
    """One program, with what describes it kept in every way there is."""

    def stacks_of_run(self, *arguments):
        record(self.folder, "-N", "--call-graph", "dwarf", "./threads", 15, 1)
        return "\n".join(self.folded(*arguments))

    def tool(self, *command):
        support.require(command[0])
        return support.run(*command, cwd=self.folder)

    def test_inlined_frames(self):
        for way in (["g++", "-gdwarf-4", "-gz"], ["g++", "-g", "-gsplit-dwarf"], ["clang++-19", "-g"],
                    ["clang++-19", "-gdwarf-4", "-gsplit-dwarf"]):
            with self.subTest(way):
                build(self.folder, *way)
                self.assertRegex(self.stacks_of_run(), r";work;descend;descend;middle[(int)]*;innermost")
                self.assertNotIn("middle", "".join(self.folded("--no-inline")))

    def test_a_missing_dwo_file_is_reported(self):
        build(self.folder, "g++", "-g", "-gsplit-dwarf")
        for part in self.folder.glob("*.dwo"):
            part.unlink()
            os.mkfifo(part)
        self.assertIn(";work;descend;descend", self.stacks_of_run())
        self.assertIn("missing_debug_info", self.warning_codes())

    def test_separate_debug_file_shared_by_dwz(self):
        support.require("dwz")
        shutil.copy(threads("fp") / "threads", self.folder)
        shutil.copy(self.folder / "threads", self.folder / "twin")
        self.tool("dwz", "-m", "common.debug", "-M", "common.debug", "threads", "twin")
        self.tool("objcopy", "--only-keep-debug", "threads", "threads.debug")
        self.tool("objcopy", "--strip-all", "--add-gnu-debuglink=threads.debug", "threads")
        self.assertIn(";work;descend;descend;middle;innermost", self.stacks_of_run())
        (self.folder / "common.debug").unlink()
        self.assertIn("missing_debug_info", self.warning_codes())

    def test_mini_debug_info(self):
        shutil.copy(threads("fp") / "threads", self.folder)
        self.tool("objcopy", "--only-keep-debug", "threads", "mini")
        self.tool("objcopy", "--strip-debug", "mini")
        self.tool("xz", "mini")
        self.tool("objcopy", "--strip-all", "--add-section", ".gnu_debugdata=mini.xz", "threads")
        self.assertIn(";main;work;descend;descend", self.stacks_of_run())

    def test_unwinding_without_the_usual_tables(self):
        for flags in (["-g", "-fno-asynchronous-unwind-tables", "-fno-exceptions"], ["-Wl,--no-eh-frame-hdr"]):
            with self.subTest(flags):
                build(self.folder, "g++", "-fomit-frame-pointer", *flags)
                self.assertIn(";main;work;descend;descend", self.stacks_of_run())


class Bursts(support.Case):
    def test_idle_time_stays_empty(self):
        """Slices are measured against the thread's own clock, which the machine's load does not move."""
        support.run("cc", "-O1", PROGRAMS / "bursts.c", "-o", self.folder / "bursts")
        for flags in [], ["--switch-events"]:
            with self.subTest(flags):
                record(self.folder, "-g", *flags, "./bursts")
                busy = sum(piece.end - piece.start for piece in self.slices() if piece.depth == 0)
                self.assertAlmostEqual(busy / (20 * 2e6), 1, delta=0.4)
