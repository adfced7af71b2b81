"""Inputs that are cut, damaged or made to do harm: no crash, no hang, and no more memory than they deserve."""
import gzip
import json
import os
import random
import re
import resource
import shutil
import struct
import subprocess

import support
from support import perfdata

DEMO = support.TESTDATA / "demo"
DEMO_TRACE = (DEMO / "demo.data").read_bytes()
DATA_START, DATA_SIZE = struct.unpack_from("QQ", DEMO_TRACE, 40)
FIRST_PSB = DEMO_TRACE.index(b"\x02\x82" * 8)


def cap_resources():
    """CPU time does not depend on the machine's load. Sanitizers need terabytes of address space."""
    is_sanitized = "-fsanitize" in (support.BUILD / "Makefile").read_text()
    resource.setrlimit(resource.RLIMIT_CPU, [100 if is_sanitized else 8] * 2)
    resource.setrlimit(resource.RLIMIT_FSIZE, [200 << 20] * 2)
    if not is_sanitized:
        resource.setrlimit(resource.RLIMIT_AS, [400 << 20] * 2)


class Case(support.Case):
    def attempt(self, contents, *arguments):
        """Returns the summary, or None if the input was refused, and what was said."""
        (self.folder / "input").write_bytes(contents)
        done = subprocess.run(
            [support.PERFREEL, "input", "-j2", "--symfs", DEMO, "-o", "summary:-", "-o", "perfetto:/dev/null", *arguments],
            capture_output=True, text=True, cwd=self.folder, preexec_fn=cap_resources,
            env=os.environ | {"HOME": str(self.folder), "ASAN_OPTIONS": "exitcode=99", "UBSAN_OPTIONS": "exitcode=99"})
        self.assertIn(done.returncode, (0, 1), done.stderr)
        self.assertNotIn("out of memory", done.stderr)
        if done.returncode:
            self.assertIn("input", done.stderr)
        return None if done.returncode else json.loads(done.stdout), done.stderr

    def converted(self, contents, *arguments):
        summary, said = self.attempt(contents, *arguments)
        self.assertIsNotNone(summary, said)
        return summary


class Damage(Case):
    def test_a_trace_cut_anywhere_gives_what_it_holds(self):
        whole, counts = self.converted(DEMO_TRACE)["instructions"], []
        for size in range(DATA_START, len(DEMO_TRACE), 151):
            with self.subTest(size):
                summary, said = self.attempt(DEMO_TRACE[:size])
                self.assertIn(f"offset {min(size, DATA_START + DATA_SIZE)}", said)
                counts.append(summary["instructions"] if summary else 0)
                if size > FIRST_PSB + 200:
                    self.assertGreater(counts[-1], 0)
        self.assertEqual(counts, sorted(counts))
        self.assertEqual(counts[-1], whole)

    def test_a_cut_header_is_refused(self):
        for size in range(8, DATA_START, 29):
            with self.subTest(size):
                summary, said = self.attempt(DEMO_TRACE[:size])
                self.assertIsNone(summary)
                self.assertRegex(said, r"offset \d+")

    def test_damaged_bytes_anywhere(self):
        chance, survivors = random.Random(1), 0
        for number in range(100):
            damaged = bytearray(DEMO_TRACE)
            place = chance.randrange(FIRST_PSB if number % 2 else len(damaged) - 8)
            damaged[place:place + 8] = chance.choice([b"\xff" * 8, bytes(8), chance.randbytes(8)])
            with self.subTest(place):
                survivors += self.attempt(damaged)[0] is not None
        self.assertGreater(survivors, 80)

    def test_damage_in_a_trace_is_a_gap_with_its_offset(self):
        damaged = bytearray(DEMO_TRACE)
        damaged[FIRST_PSB + 500:FIRST_PSB + 532] = b"\x02\xff" * 16
        summary, said = self.attempt(damaged)
        self.assertEqual(sum(summary["gaps"].values()), 1)
        self.assertGreater(summary["instructions"], 0)
        self.assertIn(int(re.search(r"offset (\d+)", said)[1]) - FIRST_PSB, range(500, 540))

    def test_an_input_that_shrinks_is_an_error(self):
        """Outputs are opened after the input, and a named pipe holds perfreel until it has a reader."""
        made = perfdata.Recording()
        samples = made.file(made.comm("app"), *map(made.sample, range(1, 10000)))
        text = b"app 7 1.000001: 1 cycles: 1130 leaf (/a)\n" * 10000
        os.mkfifo(self.folder / "first")
        os.mkfifo(self.folder / "second")
        for contents in DEMO_TRACE, samples, text:
            (self.folder / "input").write_bytes(contents)
            command = [support.PERFREEL, "input", "--symfs", DEMO, "-o", "folded:first", "-o", "csv:second", "-o", "out.json"]
            with subprocess.Popen(command, cwd=self.folder, stderr=subprocess.PIPE, text=True) as process:
                with open(self.folder / "first"):
                    os.truncate(self.folder / "input", len(contents) // 2)
                    (self.folder / "second").read_bytes()
                    self.assertRegex(process.stderr.read(), r"input: nothing at offset \d+: the file shrank")
            self.assertEqual(process.returncode, 1)
            self.assertFalse((self.folder / "out.json").exists())

    def test_a_program_that_shrinks_is_an_error(self):
        """A listing reads the code as it goes, and the pipe holds it up."""
        shutil.copy(DEMO / "demo", self.folder)
        command = [support.PERFREEL, DEMO / "demo.data", "--binary=demo", "-j1", "-o", "listing:-", "-o", "out.json"]
        with subprocess.Popen(command, cwd=self.folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
            process.stdout.readline()
            os.truncate(self.folder / "demo", 0)
            self.assertIn(b"was cut short while it was read", process.communicate()[1])
        self.assertEqual(process.returncode, 1)
        self.assertEqual(os.listdir(self.folder), ["demo"])


class Limits(Case):
    made = perfdata.Recording()

    def test_sizes_in_the_header_are_not_believed(self):
        whole = self.made.file(self.made.comm("app"), self.made.sample(1))
        for place in [*range(8, 104, 8), *range(len(whole) - 400, len(whole) - 8, 8)]:
            for size in 2**31 - 1, 2**64 - 1:
                with self.subTest(place=place, size=size):
                    self.attempt(whole[:place] + struct.pack("Q", size) + whole[place + 8:])

    def test_layers_of_gzip_share_one_limit(self):
        bomb = gzip.compress(gzip.compress(self.made.pipe()) + gzip.compress(bytes(1 << 20)) * 30000)
        summary, said = self.attempt(gzip.compress(bomb))
        self.assertIsNone(summary)
        self.assertIn("1000-fold", said)

    def test_a_bomb_in_compressed_records(self):
        support.require("zstd")
        frame = subprocess.run(["zstd"], input=self.made.record(68, bytes(32760)) * 1000, capture_output=True).stdout
        bomb = [self.made.compressed(self.made.sample(1), True), *[self.made.record(81, frame)] * 3000]
        summary, said = self.attempt(self.made.file(*bomb))
        self.assertEqual(summary["samples"], 1)
        self.assertIn("8192-fold", said)

    def test_a_trace_of_the_idle_thread_on_a_cpu_that_cannot_be(self):
        tid_and_cpu = FIRST_PSB - 12
        summary = self.converted(DEMO_TRACE[:tid_and_cpu] + struct.pack("ii", 0, 1 << 20) + DEMO_TRACE[tid_and_cpu + 8:])
        self.assertEqual((summary["threads"], summary["gaps"]["missing_code"]), (2, 1))

    def test_a_line_and_a_stack_without_end(self):
        heading, frame = b"app 7 1.000001: 1 cycles:\n", b"\t1130 leaf (/a)\n"
        self.assertEqual(self.converted(heading + frame + b"\n" + b"x" * (20 << 20))["samples"], 1)
        self.assertGreater(self.converted(heading + frame * 200000)["skipped_records"], 0)


class Crowds(Case):
    """Each of these would run into the cap on CPU time if its cost were quadratic."""

    made, MANY = perfdata.Recording(), range(1, 100000)

    def fork(self, parent, child, time):
        return self.made.record(7, struct.pack("iiiiQ", child, parent, child, parent, time) + self.made.trailer(parent, time))

    def assert_stacks(self, records, expected, *arguments):
        self.converted(self.made.file(*records), "--weight", "samples", "-o", "folded:stacks", *arguments)
        self.assertEqual(support.parse_folded((self.folder / "stacks").read_text()), expected)

    def test_one_process_execs_again_and_again(self):
        made = self.made
        self.assert_stacks([made.comm("ab"[time % 2], time=time, by_exec=True) + made.mmap("/" + "ab"[time % 2], time=time) +
                            made.sample(time) for time in self.MANY], {"a;a+0x10": 49999, "b;b+0x10": 50000})

    def test_one_pid_is_used_again_and_again(self):
        made = self.made
        self.assert_stacks([self.fork(7, 8, time) + made.comm("ab"[time % 2], 8, time) + made.sample(time, pid=8)
                            for time in self.MANY], {"a;[unknown]": 49999, "b;[unknown]": 50000})

    def test_each_child_forks_the_next(self):
        made = self.made
        self.assert_stacks([made.comm("app", 1), made.mmap("/a", pid=1),
                            *(self.fork(pid, pid + 1, pid) + made.sample(pid, pid=pid + 1) for pid in self.MANY)],
                           {"app;a+0x10": 99999})

    def test_a_jit_uses_the_same_memory_again_and_again(self):
        (self.folder / "perf-7.map").write_text("".join(f"1000 100 f{number}\n" for number in range(300000)))
        self.assert_stacks([self.made.comm("app"), self.made.mmap("//anon"), self.made.sample(5)], {"app;f299999": 1},
                           "--symfs", ".")
