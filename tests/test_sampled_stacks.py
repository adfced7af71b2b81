"""Slices and stacks from made-up samples, where the right answer is known exactly."""
import os
import struct

import support
from support.sampled import CACHE_MISSES, CPU_CLOCK, CYCLES, KERNEL, PID, USER, Recording

MS = 1000000
START = 1000 * MS
MAIN, F, G = 0x1010, 0x1110, 0x1210


def words(*values):
    return struct.pack(f"<{len(values)}Q", *values)


class Case(support.Case):
    def recording(self, *events, **options):
        """With the functions main, f and g, which a perf map names."""
        (self.folder / f"perf-{PID}.map").write_text("1000 100 main\n1100 100 f\n0x1200 0x100 g\n")
        recording = Recording(*events, **options)
        recording.map("//anon", 0x1000, 0x1000)
        return recording

    def arguments(self, recording):
        recording.write(self.folder / "perf.data")
        return "--symfs", self.folder

    def spans(self, recording, *arguments):
        """Each slice's name, start and end, in milliseconds from the first."""
        slices = self.slices(*self.arguments(recording), *arguments)
        return [(s.name, (s.start - slices[0].start) / MS, (s.end - slices[0].start) / MS) for s in slices]

    def stacks(self, recording, *arguments):
        return self.folded(*self.arguments(recording), "--weight", "samples", "--group-by", "none", *arguments)


class Slices(Case):
    def test_merge_by_function_and_end_when_no_sample_follows(self):
        recording = self.recording()
        for time, leaf in (1, F + 8), (0, F), (2, G), (50, G):
            recording.add(START + time * MS, leaf, MAIN)
        self.assertEqual(self.spans(recording), [("main", 0, 3), ("f", 0, 2), ("g", 2, 3), ("main", 50, 51), ("g", 50, 51)])

    def test_cover_the_turns_on_a_cpu_however_rare_the_samples(self):
        recording = self.recording()
        for turn in range(6):
            recording.wait(START + (50 * turn + 2) * MS, START + 50 * (turn + 1) * MS)
        recording.add(START, F, period=10 * MS)
        recording.add(START + 251 * MS, G, period=10 * MS)
        self.assertEqual(self.spans(recording), [("f", 50 * i, 50 * i + 2) for i in range(5)] + [("g", 250, 252)])

    def test_time_of_an_event_that_counts_none_is_estimated(self):
        recording = self.recording(CYCLES)
        for burst in range(3):
            for i in range(8):
                recording.add(START + burst * 50 * MS + i * MS // 4, F, period=750000)
        for (_, start, end), burst in zip(self.spans(recording), range(3), strict=True):
            self.assertEqual((start, round(end, 3)), (50 * burst, 50 * burst + 2))

    def test_a_rare_page_fault_does_not_fill_the_wait_for_the_next(self):
        recording = self.recording(("page-faults", 1, 2))
        for time in range(3):
            recording.add(START + 50 * time * MS, F, period=1)
        self.assertEqual(self.spans(recording), [("f", start, start + 0.25) for start in (0, 50, 100)])

    def test_the_slowest_are_no_calls(self):
        recording = self.recording()
        recording.add(START, F, MAIN)
        self.assertIn("calls_from_samples", self.warning_codes(*self.arguments(recording), "--function=f", "--slowest=1"))

    def test_a_chain_is_cut_at_the_limit_unless_it_had_strayed(self):
        recording = self.recording()
        recording.add(START, *[F] * 127)
        recording.add(START + MS, G, *[0xbad0000] * 126)
        self.assertEqual({stack.split(";")[-1]: stack.split(";")[0] for stack in self.stacks(recording)}, {"f": "[truncated]", "g": "[unknown]"})

    def test_samples_without_times_lie_end_to_end(self):
        recording = self.recording(CYCLES, is_timed=False)
        for leaf, period in (F, 1), (F, 2), (G, 4):
            recording.add(0, leaf, period=period * MS)
        self.assertEqual(self.spans(recording), [("f", 0, 3), ("g", 3, 7)])
        self.assertIn("no_timestamps", self.warning_codes())

    def test_selection_leaves_out_samples(self):
        recording = self.recording()
        for time, leaf in enumerate([F, G, G, F]):
            recording.add(START + time * MS, leaf)
        self.assertEqual(self.spans(recording, "--time", "1.001,1.0025"), [("g", 0, 1.5)])
        self.assertEqual(self.summary("--time", "1.001,1.0025")["samples"], 2)

    def test_long_recordings_come_out_in_order(self):
        recording = self.recording()
        for i in range(40000):
            recording.add(START + (i ^ 3) * MS, F if i < 20000 else G, MAIN)
            if i % 1000 == 999:
                recording.records.append(recording.record(68, b""))
        self.assertEqual(self.spans(recording), [("main", 0, 40000), ("f", 0, 20000), ("g", 20000, 40000)])


class Events(Case):
    def two_events(self, *events):
        recording = self.recording(*events)
        for time in range(3):
            recording.add(START + time * MS, F)
            recording.add(START + time * MS + 5, G, event=1, period=7)
        return recording

    def test_the_first_makes_slices_and_others_counters(self):
        arguments = self.arguments(self.two_events(CPU_CLOCK, CACHE_MISSES))
        self.assertEqual(self.folded(*arguments), {"app;f": 3 * MS})
        self.assertEqual(self.folded(*arguments, "--event", "cache-misses"), {"app;g": 21})
        self.assertIn("cpu-clock; --event chooses another: cache-misses (3)", self.perfreel(*arguments, "-o", "out.pftrace").stderr)
        self.assertEqual(support.perfetto_sql(self.folder / "out.pftrace", "select cast(value as int) from counter order by ts"),
                         [["7"], ["14"], ["21"]])

    def test_an_unknown_one_is_refused_with_the_list(self):
        arguments = self.arguments(self.two_events(CPU_CLOCK, CACHE_MISSES))
        self.assertIn("cpu-clock, cache-misses", self.perfreel(*arguments, "--event", "cpu", status=1).stderr)

    def test_both_kinds_of_core_make_one(self):
        recording = self.two_events(("cpu_core/cycles/", 0, 0), ("cpu_atom/cycles/", 0, 0))
        self.assertEqual(self.stacks(recording), {"f": 3, "g": 3})

    def test_tracepoints_are_marks_among_the_slices(self):
        recording = self.two_events(("sched:sched_wakeup", 2, 1), CPU_CLOCK)
        self.assertEqual(self.stacks(recording), {"g": 3})
        self.assertEqual(self.stacks(recording, "--event", "sched:sched_wakeup"), {"f": 3})
        marks = [event for event in self.chrome(*self.arguments(recording))["traceEvents"] if event["ph"] in "iI"]
        self.assertEqual([(mark["name"], mark["args"]["stack"]) for mark in marks], [("sched:sched_wakeup", "f")] * 3)

    def test_tracepoints_alone_are_all_counted_and_kept_apart(self):
        recording = self.two_events(("a:one", 2, 1), ("a:two", 2, 2))
        self.assertEqual(self.folded(*self.arguments(recording)), {"app;f;a:one": 3, "app;g;a:two": 3})


class Lbr(Case):
    def test_stitching_restores_overwritten_calls(self):
        recording = self.recording(CYCLES, lbr_size=4)
        recording.add(START, G, calls=[F + 1, F, MAIN], index=2)
        recording.add(START + MS, G, calls=[G + 2, G + 1, G, F + 1], index=1)
        self.assertEqual(self.stacks(recording), {"main;f;f;g": 1, "[truncated];f;g;g;g;g": 1})
        self.assertEqual(self.stacks(recording, "--stitch-lbr"), {"main;f;f;g": 1, "main;f;f;g;g;g;g": 1})


class Names(Case):
    TEXT, MODULE = 0xffffffff9a000000, 0xffffffffc0400000

    def in_kernel(self, *addresses):
        recording = self.recording()
        recording.map("[kernel.kallsyms]_text", self.TEXT, 0x10000, self.TEXT, in_kernel=True)
        recording.map("/lib/snd-hda.ko", self.MODULE, 0x2000, in_kernel=True)
        recording.add(START, KERNEL, *addresses, USER, F, MAIN)
        return recording

    def assemble(self, name, source, *flags):
        (self.folder / name).parent.mkdir(exist_ok=True)
        support.run("cc", "-nostdlib", *flags, "-x", "assembler", "-", "-o", self.folder / name, input=source)

    def test_kallsyms_of_another_boot(self):
        (self.folder / "kallsyms").write_text(
            "ffffffff81000000 T _text\nffffffff81000100 T entry\nffffffff81000200 t after_entry\n"
            "ffffffffc0010010 t play\t[snd_hda]\nffffffffc0010080 t stop\t[snd_hda]\n")
        recording = self.in_kernel(self.MODULE + 0x20, self.TEXT + 0x200)
        self.assertEqual(self.stacks(recording, "--kallsyms", "kallsyms"), {"main;f;entry;play": 1})
        self.assertIn("missing_binary", self.warning_codes("--symfs", self.folder))

    def test_vmlinux_and_a_module_file(self):
        self.assemble("vmlinux", ".globl _text, _start\n_text: _start: .skip 256\nentry: .skip 256\n", "-static", "-no-pie")
        self.assemble("lib/snd-hda.ko", '.skip 64\n.section .text.more,"ax"\nplay: .skip 64\n', "-c")
        recording = self.in_kernel(self.MODULE + 0x50, self.TEXT + 0x180)
        self.assertEqual(self.stacks(recording, "--vmlinux", "vmlinux"), {"main;f;entry;play": 1})

    def test_a_vmlinux_or_kallsyms_that_is_of_no_use(self):
        (self.folder / "zeros").write_text("0000000000000000 T _text\n")
        for flag in "--vmlinux", "--kallsyms":
            self.assertIn(f"{flag} zeros was not used", self.perfreel(*self.arguments(self.in_kernel(self.TEXT)), flag, "zeros").stderr)

    def in_program(self, path):
        self.assemble("app", ".globl _start\n_start: .skip 256\n", "-static", "-no-pie")
        recording = Recording()
        recording.map(path, 0x5000, 0x1000, 0x1000)
        recording.add(START, 0x5010, 0x5020)
        return recording

    def test_a_program_without_a_recorded_id_that_is_younger_than_the_recording(self):
        self.arguments(self.in_program(str(self.folder / "app")))
        self.assertEqual(self.warning_codes(), [])
        os.utime(self.folder / "perf.data", (0, 0))
        self.assertEqual(self.warning_codes("--binary=app"), ["changed_binary"])
        (self.folder / "kept").mkdir()
        (self.folder / "kept/app").write_bytes((self.folder / "app").read_bytes())
        self.assertEqual(self.warning_codes("--binary=kept/app"), [])

    def test_a_profile_is_refused_for_code_that_the_samples_do_not_fit(self):
        recording = self.in_program("/opt/app")
        for address in range(0x5000, 0x5040, 2):
            recording.add(START + address, address)
        self.perfreel(*self.arguments(recording), "--profile-for=app", "-oprofgen:-")
        self.assemble("app", ".globl _start\n_start: .rept 40; mov $0, %eax; .endr\n", "-static", "-no-pie")
        self.assertIn("do not fit this code", self.perfreel("--profile-for=app", "-oprofgen:-", status=1).stderr)

    def test_a_program_that_was_deleted_while_it_ran(self):
        self.assertEqual(self.stacks(self.in_program("/opt/app (deleted)"), "--binary=app"), {"_start;_start": 1})

    def test_code_that_the_kernel_made_goes_by_time(self):
        recording = self.recording()
        for time, name in (START, b"bpf_one\0"), (START + MS, b"bpf_two\0"):
            announcement = struct.pack("<QIHH", self.MODULE, 64, 1, 0) + name
            recording.records.append(recording.record(17, announcement + recording.trailer(PID, time)))
            recording.add(time + 1, KERNEL, self.MODULE + 8, USER, F, MAIN)
        self.assertEqual(self.stacks(recording), {"main;f;bpf_one": 1, "main;f;bpf_two": 1})
        self.assertEqual(self.warning_codes("--symfs", self.folder), [])

    def test_a_program_without_program_headers(self):
        self.assemble("jitted-1-1.so", ".skip 16\ncompiled: .skip 16\n", "-c")
        recording = self.recording()
        recording.map("/jitted-1-1.so", 0x5000, 32, 0x40)
        recording.add(START, 0x5014)
        self.assertEqual(self.stacks(recording), {"compiled": 1})

    def test_jitdump_follows_code_that_is_replaced_and_moved(self):
        def record(kind, time, body):
            return struct.pack("<IIQII", kind, 24 + len(body), time, PID, PID) + body

        (self.folder / "jit-7.dump").write_bytes(
            struct.pack("<6I2Q", 0x4a695444, 1, 40, 62, 0, PID, 0, 0) +
            record(0, START, words(F, F, 4, 1) + b"old\0code") +
            record(1, START + MS, words(G, F, G, 4, 1)) +
            record(0, START + MS, words(F, F, 4, 2) + b"new\0code") + b"cut")
        recording = self.recording()
        recording.map("/jit-7.dump", 0x9000, 0x1000)
        recording.add(START + 1, F)
        recording.add(START + 2 * MS, F, G + 1)
        self.assertEqual(self.stacks(recording), {"old": 1, "old;new": 1})
