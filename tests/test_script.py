"""Reading the output of perf script: samples in any dialect, and the branches of Intel PT."""
import pytest

from support import recorded

FRAMES = ("\t            1130 leaf(int (*)(), char)+0x10 (/opt/my app (deleted))\n\t            1190 main+0x4 "
          "(/opt/my app (deleted))\n\n")
CLEAN = "".join(f"web worker 2  41/42  [001]   100.00{i}000:     250000 cpu-clock:u: \n{FRAMES}" for i in range(3))
STACK = "main;leaf(int (*)(), char)"


def write(tmp_path, text, encoding="utf-8"):
    (tmp_path / "text").write_bytes(text.encode(encoding))
    return "text"


# Samples


@pytest.mark.parametrize("heading, command, period", [
    ("web worker 2    42 [001]   100.000001:     250000 cpu-clock:u:", "web worker 2", 250000),
    ("kworker/0:1 41/42 100.000000001: cycles:", "kworker/0:1", 1),
    ("a: b    42     250000 cpu-clock:", "a: b", 250000),
    ("Thread 1    42 cpu-clock:", "Thread 1", 1),
    ("   41/42      100.000001:         77 cpu/event=0x3c,period=5/u:", ":42", 77),
    ("dd    42 [001] U     100.000001:", "dd", 1),
    ("dd    42 2024-01-01 10:00:00.000001   100.000001:", "dd", 1),
    ("dd    42", "dd", 1),
    ("dd", "dd", 1),
])
def test_headings(perfreel, tmp_path, heading, command, period):
    assert perfreel.folded(write(tmp_path, f"{heading} \n{FRAMES}" * 2)) == {f"{command};{STACK}": 2 * period}


def test_a_last_line_that_breaks_off(perfreel, tmp_path):
    assert perfreel.warning_codes(write(tmp_path, CLEAN.rstrip())) == []
    assert perfreel.warning_codes(write(tmp_path, CLEAN.rstrip()[:-4])) == ["damaged_input"]
    assert perfreel.folded("text", "--weight=samples", "--group-by=none") == {STACK: 2, STACK.removeprefix("main;"): 1}
    assert perfreel.warning_codes(write(tmp_path, CLEAN[:CLEAN.rindex("in+0x4")])) == ["damaged_input"]


def test_a_stretch_of_zeros(perfreel, tmp_path):
    assert f"at offset {len(CLEAN)}" in perfreel(write(tmp_path, CLEAN + "\0" * 99 + CLEAN), "--strict",
                                                 status=3).stderr


def test_a_sanitizers_report_is_none(perfreel, tmp_path):
    perfreel(write(tmp_path, "    #0 0x55d0c05a2ff0 in malloc (/tmp/a+0x5a2ff)\n" * 3), status=1)


def test_times_that_count_from_the_first_sample(perfreel, tmp_path):
    assert perfreel.warning_codes(write(tmp_path, CLEAN.replace(" 100.00", "   0.00"))) == []


@pytest.mark.parametrize("frames, stack", [
    ("  ffffffff81000010 read+0x1 ([kernel.kallsyms])\n", "read"),
    ("\n1130 inner (inlined)\n1130 outer (/a)\n1190 [unknown] ([unknown])\n", "[unknown];outer;inner"),
    ("\n\t1130 leaf\n  a.c:3\n\t1190 main\n  a.c:9\n", "main;leaf"),
    (f"\n\t1130 {'x' * 100000} (/a)\n", "x" * 100000),
    ("               0     558410431130 leaf+0x9 (/a)\n", "leaf"),
    ("    7ffe00001000 [unknown] ([unknown])     1e05080021 |OP N/A|LVL N/A              17     558410431130 "
     "leaf (/a)\n",
     "leaf"),
    ("    558410431130 leaf+0x9 (/a)               0 4K\n", "leaf"),
    ("              1130 leaf (/a) 0x1140(/a)/0x1130(/a)/P/-/-/0  0x1/0x2/M/-/-/3\n", "leaf"), ])
def test_frames(perfreel, tmp_path, frames, stack):
    heading = "dd    42   100.000001: cycles: "
    assert perfreel.folded(write(tmp_path, heading + frames)) == {f"dd;{stack}": 1}
    assert perfreel.summary("text")["skipped_records"] == 0


def test_how_it_was_saved_makes_no_difference(perfreel, tmp_path):
    expected = perfreel.chrome(write(tmp_path, CLEAN))
    remark = "Warning:\nProcessed 9 events and lost 1 chunks!\n"
    for text, encoding in [
        (CLEAN.replace("\n", "\r\n"), "utf-8-sig"),
        (CLEAN.replace("\n", "\r\n"), "utf-16"),
        (CLEAN.replace("\n", "\r"), "utf-8"),
        (CLEAN.replace("main", "\033[31mmain\033[0m").replace("  [001]", "\xa0 [001]"), "utf-8"),
        ("# ========\n# cmdline : perf record\n#\n" + CLEAN.rstrip(), "utf-8"),
        (CLEAN.replace("\t", "        ").replace("\n\n", "\n"), "utf-8"),
        (remark + CLEAN.replace("\t            1190", remark + "\t            1190") + remark, "utf-8"),
    ]:
        assert perfreel.chrome(write(tmp_path, text, encoding)) == expected


def test_an_unreadable_line_is_shown_once(perfreel, tmp_path):
    summary = perfreel.summary("--strict", write(tmp_path, CLEAN + "what is this\nand this\n" + CLEAN))
    assert (summary["samples"], summary["skipped_records"]) == (6, 2)
    warning, = (warning for warning in summary["warnings"] if warning["code"] == "skipped_lines")
    assert "line 13: what is this" in warning["message"]


def test_programs_are_not_looked_for(perfreel, tmp_path):
    assert "missing_binary" not in perfreel.warning_codes(write(tmp_path, CLEAN))


def test_a_tracepoint_is_an_instant(perfreel, tmp_path):
    write(tmp_path, "dd    42 [000]   100.000001: sched:sched_switch: prev_pid=42 ==> next_pid=0\n")
    event, = (event for event in perfreel.chrome("text")["traceEvents"] if event["ph"] == "i")
    assert event["args"]["fields"] == "prev_pid=42 ==> next_pid=0"


def test_perfs_own_dialects_give_the_stacks_of_the_recording(perfreel, tmp_path, perf_record):
    perf_record()

    def ours(name):
        stacks = perfreel.folded(name, "--weight", "samples", "--group-by", "none")
        return sum(stacks.values()), sum(count for stack, count in stacks.items() if stack.endswith("main;spin"))

    expected = ours("perf.data")
    assert expected[1] > 0
    for options in [
            "--header --ns", "-F +pid,+misc,+srcline", "-F comm,tid,period,event,ip,sym", "-F comm,ip,sym,dso",
            "-F ip,sym", "--show-task-events --show-mmap-events"
    ]:
        assert ours(write(tmp_path, recorded.script(tmp_path / "perf.data", *options.split()))) == expected
        assert perfreel.summary("text")["skipped_records"] == 0
    write(tmp_path, recorded.script(tmp_path / "perf.data", "-G", "-F", "ip", "--show-mmap-events"))
    assert perfreel.folded("text", "--group-by", "none")["spin"] >= expected[1]


STARTS = {"main": 0x1000, "work": 0x2000, "puts@plt": 0x3000, "puts": 0x4000, "entry": 0xffffffff81000000}


def place(name, offset=0):
    return f"{STARTS[name] + offset:16x} {name}+{offset:#x} (/app)" if name else f"{0:16x} [unknown] ([unknown])"


def trace(*lines):
    """Each line is a microsecond after the one before."""
    return "".join(f"app 5/5 1.{i:06}000:          1 branches:u:   {line[0]:22} {line[1]} => {line[2]}\n" if isinstance(
        line, tuple) else line.replace("TIME", f"1.{i:06}000") + "\n" for i, line in enumerate(lines))


# Branches

START = ("tr strt", place(None), place("main"))
CALL = ("call", place("main", 0x10), place("work"))
RETURN = ("return", place("work", 0x30), place("main", 0x15))


def shape(perfreel, *arguments):
    slices = perfreel.slices(*arguments)
    return [(s.depth, s.name, (s.end - s.start) // 1000) for s in slices]


def test_calls_stubs_and_system_calls(perfreel, tmp_path):
    write(
        tmp_path,
        trace(START, CALL, ("call", place("work", 8), place("puts@plt")), ("jmp", place("puts@plt"), place("puts")),
              ("tr end  syscall", place("puts", 4), place(None)), ("tr strt jmp", place(None), place("puts", 6)),
              ("return", place("puts", 9), place("work", 13)), RETURN,
              ("jcc", place("main", 0x20), place("main", 0x40))))
    assert shape(perfreel, "text") == [(0, "main", 8), (1, "work", 6), (2, "puts", 4), (3, "[syscall]", 1)]
    assert (2, "puts@plt", 1) in shape(perfreel, "text", "--show-stubs")


def test_an_interrupt_in_a_traced_kernel(perfreel, tmp_path):
    write(
        tmp_path,
        trace(START, CALL, ("hw int", place("work", 8), place("entry")), ("iret", place("entry", 4), place("work", 8)),
              RETURN))
    assert shape(perfreel, "text") == [(0, "main", 4), (1, "work", 3), (2, "entry", 1)]


def test_errors_are_gaps_and_cbr_is_a_mark(perfreel, tmp_path):
    summary = perfreel.summary(
        write(
            tmp_path,
            trace(START, "app 5/5 TIME:          1 cbr:     cbr: 36 freq: 3600 MHz (150%)", CALL,
                  " instruction trace error type 1 time TIME cpu 0 pid 5 tid 5 ip 0x2004 code 7: Overflow packet",
                  ("tr strt", place(None), place("work", 0x20)), RETURN)))
    assert (summary["gaps"]["overflow"], sum(summary["marks"].values()), summary["samples"]) == (1, 1, 0)


def test_without_flags_calls_are_guessed(perfreel, tmp_path):
    write(tmp_path, trace(*(("", *line[1:]) for line in (START, CALL, RETURN))))
    assert shape(perfreel, "text") == [(0, "main", 2), (1, "work", 1)]
    assert "guessed_branches" in perfreel.warning_codes("text")
