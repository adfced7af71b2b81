"""The text of perf script in all its variety: any fields, awkward thread names, newer spellings, and losses."""
import collections

import pytest

from support import recorded

NAMES = ["main", "Worker 1/4", "job 1.5: run", "12 34", "cafe", "a [003] b:", "#1 x", "1/2", "Thread 7"]
STACK = "\t            1130 leaf+0x10 (/app)\n\t            1190 main+0x4 (/app)\n\n"
SAMPLE = "app     7     1.00000{}:       1000 cpu-clock: \n" + STACK


@pytest.fixture
def write(tmp_path):
    def written(text):
        (tmp_path / "text").write_bytes(text.encode("latin-1"))
        return "text"
    return written


def printed(fields, name, tid, tick, id_width, has_stack):
    """A sample with the padding that perf gives it. Ids are five columns wide in perf 6.1, and seven in 7.2."""
    parts = {"comm": f"{name} " if has_stack else f"{name:>16} ", "tid": f"{tid:{id_width}} ",
             "pid/tid": f"{9:{id_width}}/{tid:<{id_width}} ", "cpu": "[001] ", "misc": "U     ",
             "tod": "2024-01-01 10:00:00.000001 ", "time": f"  100.{tick:06}: ", "period": f"{5000:10} ",
             "event": "cpu-clock: "}
    return "".join(parts[field]
                   for field in fields.split()) + (f"\n{STACK}" if has_stack else f" {401130:16} leaf (/app)\n")


def weight_by_command(stacks):
    weights = collections.Counter()
    for stack, weight in stacks.items():
        weights[stack.split(";")[0]] += weight
    return weights


@pytest.mark.parametrize("id_width, has_stack", [(5, True), (7, False)])
@pytest.mark.parametrize("fields", [
    "comm", "comm tid", "comm pid/tid period", "comm period", "comm event", "comm tid event", "comm time",
    "comm cpu period event", "comm misc time period", "comm pid/tid cpu misc tod time period event"])
def test_a_name_that_looks_like_other_fields_stays_whole(perfreel, write, fields, id_width, has_stack):
    write("".join(printed(fields, name, 10 + index, 2 * index + turn, id_width, has_stack)
                  for index, name in enumerate(NAMES) for turn in (0, 1)))
    assert weight_by_command(perfreel.folded("text")) == dict.fromkeys(NAMES, 10000 if "period" in fields else 2)
    assert perfreel.summary("text")["skipped_records"] == 0


@pytest.mark.parametrize("fields", ["comm tid", "comm tid period", "comm tid time period"])
def test_samples_keep_the_name_that_their_thread_had(perfreel, write, fields):
    write("".join(
        printed(fields, name, 10, tick, 5, True) for tick, name in enumerate(["parse", "parse", "index", "parse"])))
    assert weight_by_command(perfreel.folded("text", "--weight=samples")) == {"parse": 3, "index": 1}
    assert perfreel.summary("text", "--comm=index")["samples"] == 1


def test_tracepoints_without_times(perfreel, write):
    assert perfreel.summary(
        write("              sh    42 sched:sched_switch: prev_pid=42 ==> next_pid=0\n"))["samples"] == 1


@pytest.mark.parametrize("path", ["/opt/v(1/app", "/opt/v)1/app", "/opt/v (1/app", "/opt/v(1)/app"])
def test_parentheses_in_a_path(perfreel, write, path):
    assert perfreel.folded(write(SAMPLE.format(1).replace("/app", path))) == {"app;main;leaf": 1000}


def test_a_header_of_any_length_and_with_line_ends(perfreel, write):
    write(f"# ========\n# cmdline : perf record sh -c a\nb {'y' * 300000}\n# ========\n#\n" + SAMPLE.format(1))
    summary = perfreel.summary("text")
    assert (summary["samples"], summary["warnings"]) == (1, [])


@pytest.mark.parametrize("cookie", ["(cookie) ([unknown])", "(cookie)", ""])
def test_deferred_stacks_are_joined_to_their_samples(perfreel, write, cookie):
    sample = ("app     7     1.00000{}:       1000 cpu-clock: \n\tffffffff81000010 read+0x1 ([kernel.kallsyms])\n\t  "
              "     300000002 {}\n\n")
    write(
        sample.format(1, cookie) + sample.format(2, cookie) +
        "app     7     1.000003: DEFERRED CALLCHAIN [cookie: 300000002]\n" + STACK)
    assert perfreel.folded("text") == {"app;main;leaf;read": 2000}


@pytest.mark.parametrize("event, branch", [
    ("cycles", "0x1140 (/my app)/0x1130 (/my app)/P/-/-/1//-"),
    ("cycles", "leaf+0x10 (/app)/leaf+0x0 (/app)/P/-/-/1//-"),
    ("br_inst_exec:taken", "0x1140/0x1130/P/-/-/1"),
    ("br_inst_exec:taken", "")])
def test_branch_stacks_and_events_of_libpfm_leave_the_frame(perfreel, write, event, branch):
    write(f"app     7     1.000001:       5000 {event}:  {1130:16} leaf (/app) {branch}  {branch}\n")
    assert perfreel.folded("text") == {"app;leaf": 5000}


def test_events_are_known_without_their_pmu(perfreel, write):
    write(SAMPLE.format(1).replace("cpu-clock", "cpu/cycles/P") + SAMPLE.format(2) * 2)
    for name in "cycles", "cycles:P", "cpu/cycles/P":
        assert perfreel.folded("text", f"--event={name}") == {"app;main;leaf": 1000}
    write("".join(
        SAMPLE.format(1).replace("cpu-clock", f"apple_{core}_pmu/cycles/") for core in ("firestorm", "icestorm")))
    assert perfreel.folded("text") == {"app;main;leaf": 2000}


@pytest.mark.parametrize("line", [
    "Warning:\nProcessed 9 events and lost 1 chunks!\n\nCheck IO/CPU overload!",
    "Processed 9 samples and lost 12.00%!", "AUX data lost 1 times out of 2!",
    " instruction trace error type 1 time 1.000001500 cpu 0 pid 7 tid 7 ip 0x1130 code 7: Overflow packet"])
def test_a_loss_that_perf_reports_fails_strict(perfreel, write, line):
    write(SAMPLE.format(1) + line + "\n" + SAMPLE.format(2))
    assert "lost_data" in perfreel.warning_codes("text")
    assert perfreel.folded("text") == {"app;main;leaf": 2000}
    perfreel("text", "--strict", status=3)


@pytest.mark.parametrize("filler", ["\0", "\xff"])
def test_an_overwritten_stretch_joins_no_two_samples(perfreel, write, filler):
    text = SAMPLE.format(1) + SAMPLE.format(2).replace("leaf", "early") + SAMPLE.format(3) + SAMPLE.format(4)
    start, end = text.index("1190", text.index("early")), text.rindex("leaf", 0, text.index("1.000004"))
    write(text[:start] + filler * (end - start) + text[end:])
    assert perfreel.folded("text") == {"app;main;leaf": 2000}
    assert f"at offset {start}" in perfreel("text", "--strict", status=3).stderr


def test_frames_without_their_heading_are_damage(perfreel, write):
    assert "damaged_input" in perfreel.warning_codes(write(STACK + SAMPLE.format(1)))


def test_the_build_id_of_a_mapping_is_checked(perfreel, write, spinner):
    write(
        f"app     7     1.000000: PERF_RECORD_MMAP2 7/7: [0x401000(0x1000) @ 0x1000 <{'ab' * 20}>]: r-xp "
        f"{spinner}/spinner\n"
        f"app     7     1.000001:  {401100:16}\n")
    assert "mismatched_binary" in perfreel.warning_codes("text")


def test_a_rebuilt_program_does_not_matter_where_perf_gave_the_names(perfreel, write, spinner):
    write(
        f"app     7     1.000000: PERF_RECORD_MMAP2 7/7: [0x401000(0x1000) @ 0x1000 <{'ab' * 20}>]: r-xp "
        f"{spinner}/spinner\n"
        f"app     7     1.000001:  {401100:16} leaf ({spinner}/spinner)\n")
    assert perfreel.warning_codes("text") == []


@pytest.mark.parametrize("options",
                         ["", "-F +pid", "-F +flags", "--itrace=r -F +flags,+addr", "--call-trace", "--call-ret-trace"])
def test_a_trace_that_cannot_give_stacks_is_refused(perfreel, write, workload, options):
    write(recorded.script(workload("ls"), *options.split()))
    assert "--itrace=b" in perfreel("text", status=1).stderr


@pytest.mark.parametrize("fields, is_guessed", [("+flags,+addr,+callindent", False),
                                                ("+flags,+addr,-event,-period", False), ("+flags,+callindent", True),
                                                ("+flags,-event,-period", True)])
def test_the_fields_of_a_trace_do_not_change_its_calls(perfreel, write, workload, fields, is_guessed):
    def converted(fields):
        write(recorded.script(workload("ls"), "--itrace=cre", "--ns", "-F", fields))
        return perfreel.summary("text"), perfreel.folded("text")

    expected, expected_stacks = converted("+flags,+addr")
    summary, stacks = converted(fields)
    assert (summary["samples"], summary["calls"], summary["returns"]) == (0, expected["calls"], expected["returns"])
    assert ("guessed_branches" in [warning["code"] for warning in summary["warnings"]]) == is_guessed
    if is_guessed:
        assert abs(max(s.count(";") for s in stacks) - max(s.count(";") for s in expected_stacks)) <= 2
    else:
        assert stacks == expected_stacks


@pytest.mark.parametrize("offsets, is_doubled", [([0], False), ([0, 3], True), ([0, 500], True), ([0, 800], True)])
def test_a_clock_that_was_recorded_twice(perfreel, tmp_path, offsets, is_doubled):
    times = [tick * 1000 + offset for tick in range(60) for offset in offsets]
    (tmp_path / "t.txt").write_text("".join(f"app 7 1.{time:06}: 1000000 cpu-clock: 1100 f (/app)\n" for time in times))
    assert ("overlapping_samples" in perfreel.warning_codes("t.txt")) == is_doubled
    perfreel("t.txt", "--strict", "-o", "folded:-", status=3 if is_doubled else 0)
