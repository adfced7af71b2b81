"""Reading perf.data: its layouts, containers and sets, and what damage costs."""
import gzip
import json
import random
import re
import subprocess

import pytest

import support
from support import perfdata, recorded
from support.perfdata import Recording

STACK = "app;app+0x10"


def simple(recording, count=10, start=1000):
    return [recording.comm("app"), recording.mmap("/no/app"), *(recording.sample(start + i) for i in range(count))]


def write(tmp_path, contents, name="perf.data"):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_bytes(contents)
    return name


def counts(perfreel, *arguments):
    return perfreel.folded("--weight", "samples", *arguments)


def message(perfreel, code, *arguments):
    return " ".join(found["message"] for found in perfreel.summary(*arguments)["warnings"] if found["code"] == code)


# Layouts


def test_any_fields_byte_order_and_attribute_size(perfreel, tmp_path):
    others = [
        perfdata.IDENTIFIER, perfdata.ADDR, perfdata.STREAM_ID, perfdata.RAW, perfdata.BRANCH_STACK,
        perfdata.REGS_USER | perfdata.STACK_USER, perfdata.WEIGHT, perfdata.DATA_SRC
    ]
    layouts = [perfdata.USUAL | other for other in [*others, sum(others)]] + [perfdata.IP | perfdata.TID]
    for fields, (order, size) in ((fields, form) for fields in layouts for form in [("<", 96), (">", 256)]):
        recording = Recording(fields=fields, order=order, attribute_size=size)
        write(tmp_path, recording.file(*simple(recording)))
        assert perfreel.folded() == {STACK: 10000}


def test_events_without_names_are_named_by_their_attributes(perfreel, tmp_path):
    recording = Recording([(None, 0, 1), (None, 1, 2), (None, 3, 0x10002), (None, 4, 0xc4)])
    write(tmp_path, recording.file(*(recording.sample(1, event=event) for event in (0, 1, 1, 2, 3))))
    assert perfreel.summary()["events"] == {"instructions": 1, "page-faults": 2, "LLC-load-misses": 1, "raw 0xc4": 1}


def test_a_group_read_is_one_sample_with_a_period_for_each_event(perfreel, tmp_path):
    recording = Recording([("cycles", 0, 0), ("instructions", 0, 1)], perfdata.USUAL | perfdata.READ,
                          perfdata.FORMAT_GROUP | perfdata.FORMAT_ID)
    write(
        tmp_path,
        recording.file(*simple(recording, 0), recording.sample(1, counters=(10, 300)),
                       recording.sample(2, chain=[0x1020], counters=(25, 700))))
    assert perfreel.summary()["samples"] == 2
    assert perfreel.folded() == {STACK: 10, "app;app+0x20": 15}
    assert perfreel.folded("--event", "instructions") == {STACK: 300, "app;app+0x20": 400}


def test_a_deferred_stack_completes_its_sample(perfreel, tmp_path):
    recording = Recording()
    write(
        tmp_path,
        recording.file(*simple(recording, 0), recording.sample(1, [0x1010, perfdata.CONTEXT_USER_DEFERRED, 5]),
                       recording.deferred(5, [0x1050, 0x1060], 2)))
    [stack] = counts(perfreel)
    assert re.search(r"^app;app\+0x(60|5f);app\+0x(50|4f);app\+0x10$", stack)


def test_losses_are_counted_once(perfreel, tmp_path):
    recording = Recording(read_format=perfdata.FORMAT_LOST)
    write(
        tmp_path,
        recording.file(*simple(recording), recording.lost(30), recording.lost_samples(2, time=5), recording.throttle(),
                       recording.lost_samples(30, time=0)))
    assert perfreel.summary()["lost_samples"] == 32
    assert "-m" in message(perfreel, "lost_samples")
    assert "-F" in message(perfreel, "throttled")


@pytest.mark.parametrize("pauses, status", [(4, 0), (5, 3)])
def test_much_throttling_is_a_loss(perfreel, tmp_path, pauses, status):
    recording = Recording()
    write(tmp_path, recording.file(*simple(recording), *[recording.throttle()] * pauses))
    perfreel("--strict", "-o", "folded:-", status=status)


def test_tracepoint_fields(perfreel, tmp_path):
    support.require_built("HAVE_TRACEEVENT")
    recording = Recording([(None, 2, 42)], perfdata.USUAL | perfdata.RAW)
    recording.describe_tracepoint(
        "disk", ("name: open\nID: 42\nformat:\n\tfield:int common_pid;\toffset:0;\tsize:4;\tsigned:1;\n\n"
                 "\tfield:int result;\toffset:4;\tsize:4;\tsigned:1;\n"
                 "\tfield:__data_loc char[] path;\toffset:8;\tsize:4;\tsigned:0;\n\nprint fmt: \"%d\", 1 / 0\n"))
    write(tmp_path, recording.file(recording.sample(1, raw=recording.pack("iiHH", 7, -2, 12, 8) + b"/a/file\0")))
    event, = (event for event in perfreel.chrome()["traceEvents"] if event["ph"] == "i")
    assert (event["name"], event["args"]["result"], event["args"]["path"]) == ("disk:open", "-2", "/a/file")


# Containers


def test_records_straddle_compressed_records_of_either_kind(perfreel, tmp_path):
    recording = Recording()
    data = b"".join(simple(recording))
    for second_kind in False, True:
        write(
            tmp_path,
            recording.file(*(recording.compressed(data[at:at + 37], at == 0, second_kind)
                             for at in range(0, len(data), 37))))
        assert counts(perfreel) == {STACK: 10}


def test_a_pipe_with_perfs_messages_in_it(perfreel):
    recording = Recording()
    piped = recording.pipe(*simple(recording)) + b"[ perf record: Woken up 1 times to write data ]\n"
    summary = json.loads(perfreel("-", "-o", "summary:-", "--strict", input=piped).stdout)
    assert summary["events"] == {"cpu-clock": 10}


def test_gzip_and_zstd(perfreel, tmp_path):
    recording = Recording()
    plain = recording.file(*simple(recording, 5000))
    assert counts(perfreel, write(tmp_path, gzip.compress(plain[:999]) + gzip.compress(plain[999:]))) == {STACK: 5000}
    assert "gzip data is damaged" in message(perfreel, "damaged_input", write(tmp_path, gzip.compress(plain)[:-500]))
    support.require("zstd")
    packed = subprocess.run(["zstd"], input=plain, capture_output=True, check=True).stdout
    assert counts(perfreel, write(tmp_path, packed)) == {STACK: 5000}


def test_a_bomb_is_refused(perfreel, tmp_path):
    run_of_zeros = (128 << 10 << 3 | 2).to_bytes(3, "little") + b"\0"
    write(tmp_path, b"\x28\xb5\x2f\xfd\x00\x58" + (8 << 3).to_bytes(3, "little") + b"PERFILE2" + run_of_zeros * 10**6)
    assert "1000-fold" in perfreel(status=1).stderr


def test_a_threads_folder_is_merged_by_time(perfreel, tmp_path):
    recording = Recording()
    write(tmp_path, recording.file(*simple(recording, 0)), "perf.data/data")
    for lane in range(2):
        times = range(1000 + lane * 1000, 6001000, 2000)
        write(tmp_path, b"".join(recording.sample(time) for time in times), f"perf.data/data.{lane}")
    summary = perfreel.summary()
    assert (summary["samples"], summary["threads"], summary["clamped_times"]) == (6000, 1, 0)
    (tmp_path / "perf.data/data.0").unlink()
    assert "data.0 is missing" in perfreel("--strict", status=3).stderr


def test_a_folder_gives_its_recordings_only(perfreel, tmp_path):
    for name, first_id in ("a.data", 1), ("b", 2), ("a.data.old", 3):
        recording = Recording(first_id=first_id)
        write(tmp_path, recording.file(*simple(recording)), f"runs/{name}")
    write(tmp_path, b"Notes of 12.5: nothing\n", "runs/README")
    summary = perfreel.summary("runs", "runs/b")
    assert (summary["samples"], summary["threads"]) == (20, 2)


def test_what_is_no_input(perfreel, tmp_path):
    for contents, words in (b"", "is empty"), (b"hello\n", "not a perf.data"), (b"PERFFILE" + bytes(99), "2012"):
        assert words in perfreel(write(tmp_path, contents), status=1).stderr
    assert "No such file" in perfreel("absent", status=1).stderr


# Sets


def write_set(tmp_path, hour=10, first_id=100, is_compressed=False):
    recording = Recording(first_id=first_id)
    parts = [b"".join(simple(recording, 1)), recording.sample(2000) * 2, recording.sample(3000) * 4]
    return [
        write(tmp_path,
              recording.file(recording.compressed(part, i == 0) if is_compressed else part,
                             is_finished=i < 2), f"perf.data.20240101{hour}000{i}00") for i, part in enumerate(parts)
    ]


def test_names_and_the_stream_carry_on_in_any_order(perfreel, tmp_path):
    for is_compressed in False, True:
        assert counts(perfreel, *reversed(write_set(tmp_path, is_compressed=is_compressed))) == {STACK: 7}


def test_a_compressed_file_needs_the_earlier_ones(perfreel, tmp_path):
    last = write_set(tmp_path, is_compressed=True)[-1]
    assert "earlier files of its set" in perfreel(last, status=1).stderr


def test_split(perfreel, tmp_path):
    names = write_set(tmp_path, is_compressed=True)
    perfreel("--split", "--weight", "samples", "-o", "%i.folded")
    assert [path.read_text()
            for path in sorted(tmp_path.glob("*.folded"))] == [f"{STACK} {count}\n" for count in (1, 2, 4)], names


def test_the_newest_set_stands_in_for_perf_data(perfreel, tmp_path):
    older, newer = write_set(tmp_path, 10, 100), write_set(tmp_path, 11, 200)
    assert perfreel.summary()["samples"] == 7
    assert "3 older files" in message(perfreel, "older_sets")
    assert perfreel.summary(*older, *newer)["threads"] == 2


def test_a_fresh_stream_is_another_run(perfreel, tmp_path):
    assert perfreel.summary(*write_set(tmp_path, 10, 1, True), *write_set(tmp_path, 11, 1, True))["threads"] == 2


def test_runs_on_cloned_machines_stay_apart(perfreel, tmp_path):
    recording = Recording(command="perf record")
    names = [
        write(tmp_path, recording.file(recording.comm(name, time=time, by_exec=True), recording.sample(time + 1)), name)
        for name, time in (("a", 1000), ("b", 5000))
    ]
    assert perfreel.summary(*names)["threads"] == 2


# Damage


def test_a_cut_file_gives_what_it_holds(perfreel, tmp_path):
    recording = Recording()
    whole = recording.file(*simple(recording))
    start, size = whole.index(recording.sample(1000)), len(recording.sample(1000))
    for length in range(0, len(whole), 23):
        write(tmp_path, whole[:length])
        if length < start + size:
            assert "perf.data" in perfreel(status=1).stderr
            continue
        summary = perfreel.summary()
        assert summary["samples"] == min(10, (length - start) // size)
        assert "damaged_input" in [warning["code"] for warning in summary["warnings"]]


def test_damage_costs_only_the_records_it_hits(perfreel, tmp_path):
    recording = Recording()
    whole = recording.file(*simple(recording, 1000))
    at, size = whole.index(recording.sample(1100)), len(recording.sample(1100))
    too_long = recording.pack("IHH", 9, 2, 5004)
    for junk, least in (bytes(size * 3), 997), (random.Random(1).randbytes(size * 3), 997), (too_long, 1000):
        write(tmp_path, whole[:at] + junk + whole[at + len(junk):])
        assert counts(perfreel) == {STACK: least}
        assert "at offset" in message(perfreel, "damaged_input")
        perfreel("--strict", status=3)


def test_unknown_records_are_counted(perfreel, tmp_path):
    recording = Recording()
    write(tmp_path, recording.file(recording.record(40000, bytes(16)), *simple(recording)))
    summary = perfreel.summary("--strict")
    assert (summary["samples"], summary["skipped_records"]) == (10, 1)


def test_one_unreadable_file_does_not_cost_the_others(perfreel, tmp_path):
    recording = Recording()
    whole = recording.file(*simple(recording))
    assert counts(perfreel, write(tmp_path, whole[:50], "a"), write(tmp_path, whole, "b")) == {STACK: 10}


# Perf


def test_each_form_gives_perfs_count(perfreel, tmp_path, perf_record):
    for name, *options in ["plain"], ["zstd", "-z"], ["threads", "--threads"], ["pipe"]:
        if name == "pipe":
            write(tmp_path, perf_record("-o", "-"), name)
        else:
            perf_record("-o", name, *options)
        expected = len(recorded.script(tmp_path / name, "-F", "event").split("cpu-clock")) - 1
        assert perfreel.summary("--strict", name)["samples"] == expected


def test_a_compressed_set_has_names_to_its_end(perfreel, tmp_path, spinner, perf_record):
    perf_record("-z", "-m", "8", "--switch-output=2K", command=["sh", "-c", f"{spinner}/spinner 700; true"])
    perfreel("--split", "-o", "%i.folded")
    parts = [path.read_text() for path in sorted(tmp_path.glob("*.folded"))]
    assert len(parts) > 1
    assert re.search(r"(?m)^spinner;.*main;spin ", [part for part in parts if "spin " in part][-1])
    assert "main;spin " in "".join(parts[1:])
    assert "damaged_input" not in perfreel.warning_codes()
