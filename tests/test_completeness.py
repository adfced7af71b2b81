"""Is a recording all there, and does it count only once?"""
import gzip
import shutil

import pytest

import support
from support import recorded
from support.perfdata import Recording

MS = 10**6
ENABLE_ON_EXEC = 1 << 12


def write(tmp_path, name, contents):
    (tmp_path / name).parent.mkdir(exist_ok=True, parents=True)
    (tmp_path / name).write_bytes(contents)
    return tmp_path / name


def plain(first_id=100, start=MS, count=50):
    recording = Recording(first_id=first_id, command="perf record")
    return recording.file(recording.comm("app"), recording.mmap("/no/app"),
                          *(recording.sample(start + i * MS) for i in range(count)))


def loss(perfreel, *arguments):
    return perfreel(*arguments, "--strict", "-o", "csv:/dev/null", status=3).stderr


def assert_whole(perfreel, *arguments):
    assert "damaged_input" not in perfreel.warning_codes(*arguments, "--strict")


# Sets


def write_set(tmp_path, options, asleep=()):
    """Five files of one second each, but for the last. In those of `asleep` nothing runs."""
    recording, paths = Recording(command=f"perf record {options} app", flags=ENABLE_ON_EXEC), []
    for second in range(5):
        times = [] if second in asleep else range(5, 1000 if second < 4 else 300, 10)
        records = [recording.comm("app"), *(recording.sample((second * 1000 + time) * MS) for time in times)]
        if second == 0:
            records[:0] = recording.comm("app", time=1, by_exec=True), recording.mmap("/no/app", time=2)
        stamp = f"0{second + 1}00" if second < 4 else "0430"
        paths.append(write(tmp_path, f"set/perf.data.202401011000{stamp}", recording.file(*records)))
    return paths


@pytest.mark.parametrize("condition", ["1s", "4K"])
@pytest.mark.parametrize("index, words", [(0, "before it"), (2, "missing between"), (4, "after it")])
def test_a_set_lacks_a_file(perfreel, tmp_path, condition, index, words):
    paths = write_set(tmp_path, f"--switch-output={condition}")
    assert_whole(perfreel, "set")
    paths.pop(index).unlink()
    for arguments in ["set"], ["set/perf.data"], paths:
        assert words in loss(perfreel, *arguments)
    assert_whole(perfreel, paths[1])


@pytest.mark.parametrize("options", ["--switch-output=1s", "--switch-output"])
def test_a_program_that_sleeps_leaves_no_hole(perfreel, tmp_path, options):
    write_set(tmp_path, options, asleep=(1, 2))
    assert_whole(perfreel, "set")


def test_perf_itself_may_delete_the_first_files(perfreel, tmp_path):
    write_set(tmp_path, "--switch-output=1s --switch-max-files=4")[0].unlink()
    assert_whole(perfreel, "set")


@pytest.mark.parametrize("contents, words", [(b"", "is empty"), (bytes(999), "not a perf.data")])
def test_a_file_of_a_set_is_no_recording(perfreel, tmp_path, contents, words):
    broken = write_set(tmp_path, "--switch-output")[2]
    broken.write_bytes(contents)
    for name in "set", "set/perf.data":
        assert f"{broken.name}: {words}" in loss(perfreel, name)


def test_a_real_set_is_whole(perfreel, tmp_path, perf_record, spinner):
    perf_record("-m", "2", "--switch-output=4K", command=[spinner / "spinner", "200"])
    assert len(list(tmp_path.glob("perf.data.*"))) > 2
    assert "damaged_input" not in perfreel.warning_codes()


# Folders


@pytest.mark.parametrize("groups", ["", "=package"])
def test_a_threads_folder_lacks_its_last_file(perfreel, tmp_path, perf_record, groups):
    perf_record(f"--threads{groups}")
    assert "damaged_input" not in perfreel.warning_codes()
    last = max(tmp_path.glob("perf.data/data.*"), key=lambda path: int(path.suffix[1:]))
    last.unlink()
    write(tmp_path, "other.data", plain())  # in case all samples were in that file
    assert f"{last.name} is missing" in loss(perfreel, "perf.data", "other.data")


def test_what_was_a_recording_in_a_folder_is_missed(perfreel, tmp_path):
    write(tmp_path, "runs/a.data", plain())
    write(tmp_path, "runs/notes", b"")
    assert_whole(perfreel, "runs")
    write(tmp_path, "runs/b.data", b"")
    write(tmp_path, "runs/c/data.0", b"")
    (tmp_path / "runs/d.data").symlink_to("gone")
    told = loss(perfreel, "runs")
    assert "b.data: is empty" in told and "c: lacks the file" in told and "d.data: is a link" in told


# Duplicates


def test_copies_count_once(perfreel, tmp_path):
    whole = plain()
    for name, contents in ("a.part", whole[:2000]), ("b", whole), ("c.gz", gzip.compress(whole)), ("d", plain(200, 7)):
        write(tmp_path, f"runs/{name}", contents)
    summary = perfreel.summary("runs", "--strict")
    assert summary["samples"] == 100
    assert [warning["code"] for warning in summary["warnings"]].count("duplicate_input") == 2
    perfreel("runs/b", "runs/c.gz", "--split", "-o", "%i.csv")
    assert (tmp_path / "b.csv").read_text() == (tmp_path / "c.gz.csv").read_text()


def test_a_copy_of_a_set_counts_once(perfreel, tmp_path):
    for path in write_set(tmp_path, "--switch-output=1s"):
        write(tmp_path, f"set/{path.name}.gz", gzip.compress(path.read_bytes()))
    assert perfreel.folded("set", "--strict", "--weight=samples") == {"app;app+0x10": 430}


def test_text_and_injected_forms_count_once(perfreel, tmp_path, perf_record):
    perf_record()
    expected = perfreel.summary()["samples"]
    support.run("perf", "inject", "-i", "perf.data", "-o", "injected.data", cwd=tmp_path)
    for number, fields in enumerate([[], ["--ns"], ["-F", "comm,time,ip,sym,dso"], ["-F", "comm,ip,sym,dso"]]):
        write(tmp_path, f"{number}.txt", recorded.script(tmp_path / "perf.data", *fields).encode())
    assert perfreel.summary(".")["samples"] == expected
    assert perfreel.summary("0.txt", "1.txt")["samples"] == expected
    assert perfreel.summary("perf.data", "3.txt")["samples"] == 2 * expected


def test_two_runs_are_no_duplicates(perfreel, tmp_path, perf_record):
    perf_record()
    write(tmp_path, "first.txt", recorded.script(tmp_path / "perf.data").encode())
    perf_record()
    assert "duplicate_input" not in perfreel.warning_codes("first.txt", "perf.data")


def test_what_perf_makes_of_a_trace_counts_once(perfreel, tmp_path, lopsided):
    support.require("perf")
    trace = shutil.copy(lopsided()[0], tmp_path / "pt.data")
    expected = perfreel.summary(trace)
    write(tmp_path, "calls.txt", recorded.script(trace, "--itrace=cr", "-F", "+flags,+addr").encode())
    support.run("perf", "inject", "--itrace=i10000il", "--strip", "-i", trace, "-o", tmp_path / "samples.data")
    found = perfreel.summary(".")
    assert (found["calls"], found["samples"]) == (expected["calls"], 0)


def test_outputs_beside_a_recording_are_no_inputs(perfreel, tmp_path, lopsided):
    shutil.copy(lopsided()[0], tmp_path / "perf.data")
    expected = perfreel.summary()
    formats = "perfetto chrome folded flamegraph pprof functions csv callgraph perfscript profgen listing summary"
    for _ in range(2):
        perfreel(".", "--time=+0,+1ms", *(f"-o{name}:out.{name}" for name in formats.split()))
    assert perfreel.summary(".", "--strict") == expected


def test_an_event_given_twice(perfreel, tmp_path):
    recording = Recording(events=[("cpu-clock", 1, 0)] * 2 + [("disk:open", 2, 42)] * 2)
    write(tmp_path, "perf.data", recording.file(*(recording.sample(1 + i, event=i % 4) for i in range(40))))
    assert perfreel.summary()["events"] == {"cpu-clock": 10, "cpu-clock#2": 10, "disk:open": 10}
    assert sum(perfreel.folded().values()) == 10 * 1000


# Damage


@pytest.mark.parametrize("kind", [1, 2, 3, 4, 7, 10, 11, 13, 17, 22, 69, 70, 79])
def test_any_damaged_record_is_damage(perfreel, tmp_path, kind):
    recording = Recording()
    write(tmp_path, "perf.data", recording.file(recording.record(32769, bytes(8)), recording.record(kind, bytes(4)),
                                                recording.sample(1)))
    assert f"1 damaged record, the first of type {kind} " in loss(perfreel)


def test_a_pipe_is_cut_within_a_payload_or_a_compressed_record(perfreel, tmp_path):
    recording = Recording(command="perf record")
    for end in recording.record(66, recording.words(999)), recording.compressed(recording.sample(2)[:-8], True):
        write(tmp_path, "perf.data", recording.pipe(recording.sample(1), end))
        assert "cut off" in loss(perfreel)


def test_simpleperf_counts_tracing_data_within_its_record(perfreel, tmp_path):
    recording = Recording()
    write(tmp_path, "perf.data", recording.file(recording.record(66, recording.pack("I", 100) + bytes(132)),
                                                *(recording.sample(1 + i) for i in range(9))))
    assert perfreel.summary("--strict")["samples"] == 9


def test_counts_from_perf_stat_are_not_called_damaged(perfreel, tmp_path):
    recording = Recording(first_id=1)
    recording.features[19] = b""
    configuration = recording.record(75, recording.words(0))
    write(tmp_path, "other.data", plain())
    for contents in recording.file(configuration), recording.file(is_finished=False), recording.pipe(configuration):
        write(tmp_path, "perf.data", contents)
        told = perfreel(status=1).stderr
        assert "perf stat report" in told and "warning" not in told
        assert_whole(perfreel, ".")


# Outputs


def test_no_output_replaces_a_recording(perfreel, tmp_path):
    write(tmp_path, "perf.data", plain())
    text = b"app 7 1.000001: 1000 cpu-clock:\n\t1100 leaf+0x1 (/app)\n\n" * 3
    others = {"b": plain(5), "c.gz": gzip.compress(plain(5)), "d.txt": text, "e/data": plain(5), "e/data.0": b"x"}
    for name, contents in others.items():
        path = write(tmp_path, name, contents)
        assert "is a recording" in perfreel("-o", f"folded:{name}", status=2).stderr
        assert path.read_bytes() == contents
