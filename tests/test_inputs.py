"""Reading perf.data: its layouts, containers and sets, and what damage costs."""
import gzip
import json
import random
import subprocess

import support
from support import perfdata, recorded
from support.perfdata import Recording

STACK = "app;app+0x10"


def simple(recording, count=10, start=1000):
    return [recording.comm("app"), recording.mmap("/no/app"), *(recording.sample(start + i) for i in range(count))]


class InputCase(support.Case):
    def write(self, contents, name="perf.data"):
        (self.folder / name).parent.mkdir(exist_ok=True)
        (self.folder / name).write_bytes(contents)
        return name

    def counts(self, *arguments):
        return self.folded("--weight", "samples", *arguments)

    def message(self, code, *arguments):
        return " ".join(found["message"] for found in self.summary(*arguments)["warnings"] if found["code"] == code)


class Layouts(InputCase):
    def test_any_fields_byte_order_and_attribute_size(self):
        others = [perfdata.IDENTIFIER, perfdata.ADDR, perfdata.STREAM_ID, perfdata.RAW, perfdata.BRANCH_STACK,
                  perfdata.REGS_USER | perfdata.STACK_USER, perfdata.WEIGHT, perfdata.DATA_SRC]
        layouts = [perfdata.USUAL | other for other in [*others, sum(others)]] + [perfdata.IP | perfdata.TID]
        for fields, (order, size) in ((fields, form) for fields in layouts for form in [("<", 96), (">", 256)]):
            with self.subTest(fields=fields, order=order):
                recording = Recording(fields=fields, order=order, attribute_size=size)
                self.write(recording.file(*simple(recording)))
                self.assertEqual(self.folded(), {STACK: 10000})

    def test_events_without_names_are_named_by_their_attributes(self):
        recording = Recording([(None, 0, 1), (None, 1, 2), (None, 3, 0x10002), (None, 4, 0xc4)])
        self.write(recording.file(*(recording.sample(1, event=event) for event in (0, 1, 1, 2, 3))))
        self.assertEqual(self.summary()["events"],
                         {"instructions": 1, "page-faults": 2, "LLC-load-misses": 1, "raw 0xc4": 1})

    def test_a_group_read_is_one_sample_with_a_period_for_each_event(self):
        recording = Recording([("cycles", 0, 0), ("instructions", 0, 1)], perfdata.USUAL | perfdata.READ,
                              perfdata.FORMAT_GROUP | perfdata.FORMAT_ID)
        self.write(recording.file(*simple(recording, 0), recording.sample(1, counters=(10, 300)),
                                  recording.sample(2, chain=[0x1020], counters=(25, 700))))
        self.assertEqual(self.summary()["samples"], 2)
        self.assertEqual(self.folded(), {STACK: 10, "app;app+0x20": 15})
        self.assertEqual(self.folded("--event", "instructions"), {STACK: 300, "app;app+0x20": 400})

    def test_a_deferred_stack_completes_its_sample(self):
        recording = Recording()
        self.write(recording.file(*simple(recording, 0), recording.sample(1, [0x1010, perfdata.CONTEXT_USER_DEFERRED, 5]),
                                  recording.deferred(5, [0x1050, 0x1060], 2)))
        self.assertRegex(*self.counts(), r"^app;app\+0x(60|5f);app\+0x(50|4f);app\+0x10$")

    def test_losses_are_counted_once(self):
        recording = Recording(read_format=perfdata.FORMAT_LOST)
        self.write(recording.file(*simple(recording), recording.lost(30), recording.lost_samples(2, time=5),
                                  recording.throttle(), recording.lost_samples(30, time=0)))
        self.assertEqual(self.summary()["lost_samples"], 32)
        self.assertIn("-m", self.message("lost_samples"))
        self.assertIn("-F", self.message("throttled"))

    def test_tracepoint_fields(self):
        if "#define HAVE_TRACEEVENT" not in (support.BUILD / "config.h").read_text():
            self.skipTest("built without libtraceevent")
        recording = Recording([(None, 2, 42)], perfdata.USUAL | perfdata.RAW)
        recording.describe_tracepoint("disk", (
            "name: open\nID: 42\nformat:\n\tfield:int common_pid;\toffset:0;\tsize:4;\tsigned:1;\n\n"
            "\tfield:int result;\toffset:4;\tsize:4;\tsigned:1;\n"
            "\tfield:__data_loc char[] path;\toffset:8;\tsize:4;\tsigned:0;\n\nprint fmt: \"%d\", 1 / 0\n"))
        self.write(recording.file(recording.sample(1, raw=recording.pack("iiHH", 7, -2, 12, 8) + b"/a/file\0")))
        event, = (event for event in self.chrome()["traceEvents"] if event["ph"] == "i")
        self.assertEqual((event["name"], event["args"]["result"], event["args"]["path"]), ("disk:open", "-2", "/a/file"))


class Containers(InputCase):
    def test_records_straddle_compressed_records_of_either_kind(self):
        recording = Recording()
        data = b"".join(simple(recording))
        for second_kind in False, True:
            self.write(recording.file(*(recording.compressed(data[at:at + 37], at == 0, second_kind)
                                        for at in range(0, len(data), 37))))
            self.assertEqual(self.counts(), {STACK: 10})

    def test_a_pipe_with_perfs_messages_in_it(self):
        recording = Recording()
        piped = recording.pipe(*simple(recording)) + b"[ perf record: Woken up 1 times to write data ]\n"
        summary = json.loads(self.perfreel("-", "-o", "summary:-", "--strict", input=piped).stdout)
        self.assertEqual(summary["events"], {"cpu-clock": 10})

    def test_gzip_and_zstd(self):
        recording = Recording()
        plain = recording.file(*simple(recording, 5000))
        self.assertEqual(self.counts(self.write(gzip.compress(plain[:999]) + gzip.compress(plain[999:]))), {STACK: 5000})
        self.assertIn("gzip data is damaged", self.message("damaged_input", self.write(gzip.compress(plain)[:-500])))
        support.require("zstd")
        packed = subprocess.run(["zstd"], input=plain, capture_output=True, check=True).stdout
        self.assertEqual(self.counts(self.write(packed)), {STACK: 5000})

    def test_a_bomb_is_refused(self):
        run_of_zeros = (128 << 10 << 3 | 2).to_bytes(3, "little") + b"\0"
        self.write(b"\x28\xb5\x2f\xfd\x00\x58" + (8 << 3).to_bytes(3, "little") + b"PERFILE2" + run_of_zeros * 10**6)
        self.assertIn("1000-fold", self.perfreel(status=1).stderr)

    def test_a_threads_folder_is_merged_by_time(self):
        recording = Recording()
        self.write(recording.file(*simple(recording, 0)), "perf.data/data")
        for lane in range(2):
            times = range(1000 + lane * 1000, 6001000, 2000)
            self.write(b"".join(recording.sample(time) for time in times), f"perf.data/data.{lane}")
        summary = self.summary()
        self.assertEqual((summary["samples"], summary["threads"], summary["clamped_times"]), (6000, 1, 0))
        (self.folder / "perf.data/data.0").unlink()
        self.assertIn("data.0 is missing", self.perfreel("--strict", status=3).stderr)

    def test_a_folder_gives_its_recordings_only(self):
        for name, first_id in ("a.data", 1), ("b", 2), ("a.data.old", 3):
            recording = Recording(first_id=first_id)
            self.write(recording.file(*simple(recording)), f"runs/{name}")
        self.write(b"Notes of 12.5: nothing\n", "runs/README")
        summary = self.summary("runs", "runs/b")
        self.assertEqual((summary["samples"], summary["threads"]), (20, 2))

    def test_what_is_no_input(self):
        for contents, words in (b"", "is empty"), (b"hello\n", "not a perf.data"), (b"PERFFILE" + bytes(99), "2012"):
            self.assertIn(words, self.perfreel(self.write(contents), status=1).stderr)
        self.assertIn("No such file", self.perfreel("absent", status=1).stderr)


class Sets(InputCase):
    def write_set(self, hour=10, first_id=100, is_compressed=False):
        recording = Recording(first_id=first_id)
        parts = [b"".join(simple(recording, 1)), recording.sample(2000) * 2, recording.sample(3000) * 4]
        return [self.write(recording.file(recording.compressed(part, i == 0) if is_compressed else part, is_finished=i < 2),
                           f"perf.data.20240101{hour}000{i}00") for i, part in enumerate(parts)]

    def test_names_and_the_stream_carry_on_in_any_order(self):
        for is_compressed in False, True:
            self.assertEqual(self.counts(*reversed(self.write_set(is_compressed=is_compressed))), {STACK: 7})

    def test_a_compressed_file_needs_the_earlier_ones(self):
        last = self.write_set(is_compressed=True)[-1]
        self.assertIn("earlier files of its set", self.perfreel(last, status=1).stderr)

    def test_split(self):
        names = self.write_set(is_compressed=True)
        self.perfreel("--split", "--weight", "samples", "-o", "%i.folded")
        self.assertEqual([path.read_text() for path in sorted(self.folder.glob("*.folded"))],
                         [f"{STACK} {count}\n" for count in (1, 2, 4)], names)

    def test_the_newest_set_stands_in_for_perf_data(self):
        older, newer = self.write_set(10, 100), self.write_set(11, 200)
        self.assertEqual(self.summary()["samples"], 7)
        self.assertIn("3 older files", self.message("older_sets"))
        self.assertEqual(self.summary(*older, *newer)["threads"], 2)

    def test_a_fresh_stream_is_another_run(self):
        self.assertEqual(self.summary(*self.write_set(10, 1, True), *self.write_set(11, 1, True))["threads"], 2)

    def test_runs_on_cloned_machines_stay_apart(self):
        recording = Recording(command="perf record")
        names = [self.write(recording.file(recording.comm(name, time=time, by_exec=True), recording.sample(time + 1)), name)
                 for name, time in (("a", 1000), ("b", 5000))]
        self.assertEqual(self.summary(*names)["threads"], 2)


class Damage(InputCase):
    def test_a_cut_file_gives_what_it_holds(self):
        recording = Recording()
        whole = recording.file(*simple(recording))
        start, size = whole.index(recording.sample(1000)), len(recording.sample(1000))
        for length in range(0, len(whole), 23):
            self.write(whole[:length])
            if length < start + size:
                self.assertIn("perf.data", self.perfreel(status=1).stderr)
                continue
            summary = self.summary()
            self.assertEqual(summary["samples"], min(10, (length - start) // size))
            self.assertIn("damaged_input", [warning["code"] for warning in summary["warnings"]])

    def test_damage_costs_only_the_records_it_hits(self):
        recording = Recording()
        whole = recording.file(*simple(recording, 1000))
        at, size = whole.index(recording.sample(1100)), len(recording.sample(1100))
        too_long = recording.pack("IHH", 9, 2, 5004)
        for junk, least in (bytes(size * 3), 997), (random.Random(1).randbytes(size * 3), 997), (too_long, 1000):
            self.write(whole[:at] + junk + whole[at + len(junk):])
            self.assertEqual(self.counts(), {STACK: least})
            self.assertIn("at offset", self.message("damaged_input"))
            self.perfreel("--strict", status=3)

    def test_unknown_records_are_counted(self):
        recording = Recording()
        self.write(recording.file(recording.record(32769, bytes(16)), *simple(recording)))
        summary = self.summary("--strict")
        self.assertEqual((summary["samples"], summary["skipped_records"]), (10, 1))

    def test_one_unreadable_file_does_not_cost_the_others(self):
        recording = Recording()
        whole = recording.file(*simple(recording))
        self.assertEqual(self.counts(self.write(whole[:50], "a"), self.write(whole, "b")), {STACK: 10})


class Perf(InputCase):
    def test_each_form_gives_perfs_count(self):
        for name, *options in ["plain"], ["zstd", "-z"], ["threads", "--threads"], ["pipe"]:
            with self.subTest(name):
                if name == "pipe":
                    self.write(recorded.record(self.folder, "-o", "-"), name)
                else:
                    recorded.record(self.folder, "-o", name, *options)
                expected = len(recorded.script(self.folder / name, "-F", "event").split("cpu-clock")) - 1
                self.assertEqual(self.summary("--strict", name)["samples"], expected)

    def test_a_compressed_set_has_names_to_its_end(self):
        recorded.record(self.folder, "-z", "-m", "8", "--switch-output=2K",
                        command=["sh", "-c", f"{recorded.spinner()}/spinner 700; true"])
        self.perfreel("--split", "-o", "%i.folded")
        parts = [path.read_text() for path in sorted(self.folder.glob("*.folded"))]
        self.assertGreater(len(parts), 1)
        self.assertRegex([part for part in parts if "spin " in part][-1], r"(?m)^spinner;.*main;spin ")
        self.assertIn("main;spin ", "".join(parts[1:]))
        self.assertNotIn("damaged_input", self.warning_codes())
