"""Slices and stacks from made-up samples, where the right answer is known exactly."""
import struct

import support
from support.sampled import CACHE_MISSES, CPU_CLOCK, CYCLES, KERNEL, PID, USER, Recording

MS = 1000000
START = 1000 * MS
MAIN, F, G = 0x1010, 0x1110, 0x1210


def words(*values):
    return struct.pack(f"<{len(values)}Q", *values)


def recording_of(tmp_path, *events, **options):
    """With the functions main, f and g, which a perf map names."""
    (tmp_path / f"perf-{PID}.map").write_text("1000 100 main\n1100 100 f\n0x1200 0x100 g\n")
    recording = Recording(*events, **options)
    recording.map("//anon", 0x1000, 0x1000)
    return recording


def arguments_of(tmp_path, recording):
    recording.write(tmp_path / "perf.data")
    return "--symfs", tmp_path


def spans(perfreel, recording, *arguments):
    """Each slice's name, start and end, in milliseconds from the first."""
    slices = perfreel.slices(*arguments_of(perfreel.folder, recording), *arguments)
    return [(s.name, (s.start - slices[0].start) / MS, (s.end - slices[0].start) / MS) for s in slices]


def stacks(perfreel, recording, *arguments):
    return perfreel.folded(*arguments_of(perfreel.folder, recording), "--weight", "samples", "--group-by", "none",
                           *arguments)


# Slices


def test_merge_by_function_and_end_when_no_sample_follows(perfreel, tmp_path):
    recording = recording_of(tmp_path)
    for time, leaf in (1, F + 8), (0, F), (2, G), (50, G):
        recording.add(START + time * MS, leaf, MAIN)
    assert spans(perfreel, recording) == [("main", 0, 3), ("f", 0, 2), ("g", 2, 3), ("main", 50, 51), ("g", 50, 51)]


def test_a_sample_reaches_back_to_when_its_thread_got_the_cpu(perfreel, tmp_path):
    recording = recording_of(tmp_path)
    for turn in range(6):
        recording.wait(START + (50 * turn + 2) * MS, START + 50 * (turn + 1) * MS)
    recording.add(START, F, period=10 * MS)
    recording.add(START + 251 * MS, G, period=10 * MS)
    waits = [("[off-cpu]", 50 * i + 2, 50 * i + 50) for i in range(6)]
    assert spans(perfreel, recording) == [("f", 0, 2), *waits[:5], ("g", 250, 252), waits[5]]


def test_time_of_an_event_that_counts_none_is_estimated(perfreel, tmp_path):
    recording = recording_of(tmp_path, CYCLES)
    for burst in range(3):
        for i in range(8):
            recording.add(START + burst * 50 * MS + i * MS // 4, F, period=750000)
    for (_, start, end), burst in zip(spans(perfreel, recording), range(3), strict=True):
        assert (start, round(end, 3)) == (50 * burst, 50 * burst + 2)


def test_a_rare_page_fault_does_not_fill_the_wait_for_the_next(perfreel, tmp_path):
    recording = recording_of(tmp_path, ("page-faults", 1, 2))
    for time in range(3):
        recording.add(START + 50 * time * MS, F, period=1)
    assert spans(perfreel, recording) == [("f", start, start + 0.25) for start in (0, 50, 100)]


def test_the_slowest_are_no_calls(perfreel, tmp_path):
    recording = recording_of(tmp_path)
    recording.add(START, F, MAIN)
    assert "calls_from_samples" in perfreel.warning_codes(*arguments_of(tmp_path, recording), "--function=f",
                                                          "--slowest=1")


def test_a_chain_is_cut_at_the_limit_unless_it_had_strayed(perfreel, tmp_path):
    recording = recording_of(tmp_path)
    recording.add(START, *[F] * 127)
    recording.add(START + MS, G, *[0xbad0000] * 126)
    assert {stack.split(";")[-1]: stack.split(";")[0]
            for stack in stacks(perfreel, recording)} == {"f": "[truncated]", "g": "[unknown]"}


def test_samples_without_times_lie_end_to_end(perfreel, tmp_path):
    recording = recording_of(tmp_path, CYCLES, is_timed=False)
    for leaf, period in (F, 1), (F, 2), (G, 4):
        recording.add(0, leaf, period=period * MS)
    assert spans(perfreel, recording) == [("f", 0, 3), ("g", 3, 7)]
    assert "no_timestamps" in perfreel.warning_codes()


def test_selection_leaves_out_samples(perfreel, tmp_path):
    recording = recording_of(tmp_path)
    for time, leaf in enumerate([F, G, G, F]):
        recording.add(START + time * MS, leaf)
    assert spans(perfreel, recording, "--time", "1.001,1.0025") == [("g", 0, 1.5)]
    assert perfreel.summary("--time", "1.001,1.0025")["samples"] == 2


def test_long_recordings_come_out_in_order(perfreel, tmp_path):
    recording = recording_of(tmp_path)
    for i in range(40000):
        recording.add(START + (i ^ 3) * MS, F if i < 20000 else G, MAIN)
        if i % 1000 == 999:
            recording.records.append(recording.record(68, b""))
    assert spans(perfreel, recording) == [("main", 0, 40000), ("f", 0, 20000), ("g", 20000, 40000)]


# Events


def two_events(tmp_path, *events):
    recording = recording_of(tmp_path, *events)
    for time in range(3):
        recording.add(START + time * MS, F)
        recording.add(START + time * MS + 5, G, event=1, period=7)
    return recording


def test_the_first_makes_slices_and_others_counters(perfreel, tmp_path):
    arguments = arguments_of(tmp_path, two_events(tmp_path, CPU_CLOCK, CACHE_MISSES))
    assert perfreel.folded(*arguments) == {"app;f": 3 * MS}
    assert perfreel.folded(*arguments, "--event", "cache-misses") == {"app;g": 21}
    assert "cpu-clock; --event chooses another: cache-misses (3)" in perfreel(*arguments, "-o", "out.pftrace").stderr
    assert support.perfetto_sql(tmp_path / "out.pftrace",
                                "select cast(value as int) from counter c join track t on t.id = c.track_id "
                                "where t.name like 'cache-misses%' order by ts") == [["7"], ["14"], ["21"]]


def test_an_unknown_one_is_refused_with_the_list(perfreel, tmp_path):
    arguments = arguments_of(tmp_path, two_events(tmp_path, CPU_CLOCK, CACHE_MISSES))
    assert "cpu-clock, cache-misses" in perfreel(*arguments, "--event", "cpu", status=1).stderr


def test_both_kinds_of_core_make_one(perfreel, tmp_path):
    recording = two_events(tmp_path, ("cpu_core/cycles/", 0, 0), ("cpu_atom/cycles/", 0, 0))
    assert stacks(perfreel, recording) == {"f": 3, "g": 3}


def test_tracepoints_are_marks_among_the_slices(perfreel, tmp_path):
    recording = two_events(tmp_path, ("sched:sched_wakeup", 2, 1), CPU_CLOCK)
    assert stacks(perfreel, recording) == {"g": 3}
    assert stacks(perfreel, recording, "--event", "sched:sched_wakeup") == {"f": 3}
    marks = [
        event for event in perfreel.chrome(*arguments_of(tmp_path, recording))["traceEvents"] if event["ph"] in "iI"
    ]
    assert [(mark["name"], mark["args"]["stack"]) for mark in marks] == [("sched:sched_wakeup", "f")] * 3


def test_tracepoints_alone_are_all_counted_and_kept_apart(perfreel, tmp_path):
    recording = two_events(tmp_path, ("a:one", 2, 1), ("a:two", 2, 2))
    assert perfreel.folded(*arguments_of(tmp_path, recording)) == {"app;f;a:one": 3, "app;g;a:two": 3}


# Lbr


def test_stitching_restores_overwritten_calls(perfreel, tmp_path):
    recording = recording_of(tmp_path, CYCLES, lbr_size=4)
    recording.add(START, G, calls=[F + 1, F, MAIN], index=2)
    recording.add(START + MS, G, calls=[G + 2, G + 1, G, F + 1], index=1)
    assert stacks(perfreel, recording) == {"main;f;f;g": 1, "[truncated];f;g;g;g;g": 1}
    assert stacks(perfreel, recording, "--stitch-lbr") == {"main;f;f;g": 1, "main;f;f;g;g;g;g": 1}


# Names

TEXT, MODULE = 0xffffffff9a000000, 0xffffffffc0400000


def in_kernel(tmp_path, *addresses):
    recording = recording_of(tmp_path)
    recording.map("[kernel.kallsyms]_text", TEXT, 0x10000, TEXT, in_kernel=True)
    recording.map("/lib/snd-hda.ko", MODULE, 0x2000, in_kernel=True)
    recording.add(START, KERNEL, *addresses, USER, F, MAIN)
    return recording


def assemble(tmp_path, name, source, *flags):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    support.run("cc", "-nostdlib", *flags, "-x", "assembler", "-", "-o", tmp_path / name, input=source)


def test_kallsyms_of_another_boot(perfreel, tmp_path):
    (tmp_path /
     "kallsyms").write_text("ffffffff81000000 T _text\nffffffff81000100 T entry\nffffffff81000200 t after_entry\n"
                            "ffffffffc0010010 t play\t[snd_hda]\nffffffffc0010080 t stop\t[snd_hda]\n")
    recording = in_kernel(tmp_path, MODULE + 0x20, TEXT + 0x200)
    assert stacks(perfreel, recording, "--kallsyms", "kallsyms") == {"main;f;entry;play": 1}
    assert "missing_binary" in perfreel.warning_codes("--symfs", tmp_path)


def test_vmlinux_and_a_module_file(perfreel, tmp_path):
    assemble(tmp_path, "vmlinux", ".globl _text, _start\n_text: _start: .skip 256\nentry: .skip 256\n", "-static",
             "-no-pie")
    assemble(tmp_path, "lib/snd-hda.ko", '.skip 64\n.section .text.more,"ax"\nplay: .skip 64\n', "-c")
    recording = in_kernel(tmp_path, MODULE + 0x50, TEXT + 0x180)
    assert stacks(perfreel, recording, "--vmlinux", "vmlinux") == {"main;f;entry;play": 1}


def test_a_vmlinux_or_kallsyms_that_is_of_no_use(perfreel, tmp_path):
    (tmp_path / "zeros").write_text("0000000000000000 T _text\n")
    for flag in "--vmlinux", "--kallsyms":
        assert f"{flag} zeros was not used" in perfreel(*arguments_of(tmp_path, in_kernel(tmp_path, TEXT)), flag,
                                                        "zeros").stderr


def in_program(tmp_path, path):
    assemble(tmp_path, "app", ".globl _start\n_start: .skip 256\n", "-static", "-no-pie")
    recording = Recording()
    recording.map(path, 0x5000, 0x1000, 0x1000)
    recording.add(START, 0x5010, 0x5020)
    return recording


def test_a_profile_is_refused_for_code_that_the_samples_do_not_fit(perfreel, tmp_path):
    recording = in_program(tmp_path, "/opt/app")
    for address in range(0x5000, 0x5040, 2):
        recording.add(START + address, address)
    perfreel(*arguments_of(tmp_path, recording), "--profile-for=app", "-oprofgen:-")
    assemble(tmp_path, "app", ".globl _start\n_start: .rept 40; mov $0, %eax; .endr\n", "-static", "-no-pie")
    assert "is not the program that was recorded" in perfreel("--profile-for=app", "-oprofgen:-", status=1).stderr


def test_a_program_that_was_deleted_while_it_ran(perfreel, tmp_path):
    assert stacks(perfreel, in_program(tmp_path, "/opt/app (deleted)"), "--binary=app") == {"_start;_start": 1}


def test_code_that_the_kernel_made_goes_by_time(perfreel, tmp_path):
    recording = recording_of(tmp_path)
    for time, name in (START, b"bpf_one\0"), (START + MS, b"bpf_two\0"):
        announcement = struct.pack("<QIHH", MODULE, 64, 1, 0) + name
        recording.records.append(recording.record(17, announcement + recording.trailer(PID, time)))
        recording.add(time + 1, KERNEL, MODULE + 8, USER, F, MAIN)
    assert stacks(perfreel, recording) == {"main;f;bpf_one": 1, "main;f;bpf_two": 1}
    assert perfreel.warning_codes("--symfs", tmp_path) == []


def test_a_program_without_program_headers(perfreel, tmp_path):
    assemble(tmp_path, "jitted-1-1.so", ".skip 16\ncompiled: .skip 16\n", "-c")
    recording = recording_of(tmp_path)
    recording.map("/jitted-1-1.so", 0x5000, 32, 0x40)
    recording.add(START, 0x5014)
    assert stacks(perfreel, recording) == {"compiled": 1}


def test_jitdump_follows_code_that_is_replaced_and_moved(perfreel, tmp_path):
    def record(kind, time, body):
        return struct.pack("<IIQII", kind, 24 + len(body), time, PID, PID) + body

    (tmp_path / "jit-7.dump").write_bytes(
        struct.pack("<6I2Q", 0x4a695444, 1, 40, 62, 0, PID, 0, 0) + record(0, START,
                                                                           words(F, F, 4, 1) + b"old\0code") +
        record(1, START + MS, words(G, F, G, 4, 1)) + record(0, START + MS,
                                                             words(F, F, 4, 2) + b"new\0code") + b"cut")
    recording = recording_of(tmp_path)
    recording.map("/jit-7.dump", 0x9000, 0x1000)
    recording.add(START + 1, F)
    recording.add(START + 2 * MS, F, G + 1)
    assert stacks(perfreel, recording) == {"old": 1, "old;new": 1}
