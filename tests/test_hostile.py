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


def attempt(tmp_path, contents, *arguments):
    """Returns the summary, or None if the input was refused, and what was said."""
    (tmp_path / "input").write_bytes(contents)
    done = subprocess.run(
        [support.PERFREEL, "input", "-j2", "--symfs", DEMO, "-o", "summary:-", "-o", "perfetto:/dev/null", *arguments],
        capture_output=True, text=True, cwd=tmp_path, preexec_fn=cap_resources,
        env=os.environ | {"HOME": str(tmp_path), "ASAN_OPTIONS": "exitcode=99", "UBSAN_OPTIONS": "exitcode=99"})
    assert done.returncode in (0, 1), done.stderr
    assert "out of memory" not in done.stderr
    if done.returncode:
        assert "input" in done.stderr
    return None if done.returncode else json.loads(done.stdout), done.stderr


def converted(tmp_path, contents, *arguments):
    summary, said = attempt(tmp_path, contents, *arguments)
    assert summary is not None, said
    return summary


# Damage


def test_a_trace_cut_anywhere_gives_what_it_holds(tmp_path):
    whole, counts = converted(tmp_path, DEMO_TRACE)["instructions"], []
    for size in range(DATA_START, len(DEMO_TRACE), 151):
        summary, said = attempt(tmp_path, DEMO_TRACE[:size])
        assert f"offset {min(size, DATA_START + DATA_SIZE)}" in said
        counts.append(summary["instructions"] if summary else 0)
        if size > FIRST_PSB + 200:
            assert counts[-1] > 0
    assert counts == sorted(counts)
    assert counts[-1] == whole


def test_a_cut_header_is_refused(tmp_path):
    for size in range(8, DATA_START, 29):
        summary, said = attempt(tmp_path, DEMO_TRACE[:size])
        assert summary is None
        assert re.search(r"offset \d+", said)


def test_damaged_bytes_anywhere(tmp_path):
    chance, survivors = random.Random(1), 0
    for number in range(100):
        damaged = bytearray(DEMO_TRACE)
        place = chance.randrange(FIRST_PSB if number % 2 else len(damaged) - 8)
        damaged[place:place + 8] = chance.choice([b"\xff" * 8, bytes(8), chance.randbytes(8)])
        survivors += attempt(tmp_path, damaged)[0] is not None
    assert survivors > 80


def test_damage_in_a_trace_is_a_gap_with_its_offset(tmp_path):
    damaged = bytearray(DEMO_TRACE)
    damaged[FIRST_PSB + 500:FIRST_PSB + 532] = b"\x02\xff" * 16
    summary, said = attempt(tmp_path, damaged)
    assert sum(summary["gaps"].values()) == 1
    assert summary["instructions"] > 0
    assert int(re.search(r"offset (\d+)", said)[1]) - FIRST_PSB in range(500, 540)


def test_an_input_that_shrinks_is_an_error(tmp_path):
    """Outputs are opened after the input, and a named pipe holds perfreel until it has a reader."""
    made = perfdata.Recording()
    samples = made.file(made.comm("app"), *map(made.sample, range(1, 10000)))
    text = b"app 7 1.000001: 1 cycles: 1130 leaf (/a)\n" * 10000
    os.mkfifo(tmp_path / "first")
    os.mkfifo(tmp_path / "second")
    for contents in DEMO_TRACE, samples, text:
        (tmp_path / "input").write_bytes(contents)
        command = [
            support.PERFREEL, "input", "--symfs", DEMO, "-o", "folded:first", "-o", "csv:second", "-o", "out.json"
        ]
        with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
            with open(tmp_path / "first"):
                os.truncate(tmp_path / "input", len(contents) // 2)
                (tmp_path / "second").read_bytes()
                assert re.search(r"input: nothing at offset \d+: the file shrank", process.stderr.read())
        assert process.returncode == 1
        assert not (tmp_path / "out.json").exists()


def test_a_program_that_shrinks_is_an_error(tmp_path):
    """A listing reads the code as it goes, and the pipe holds it up."""
    shutil.copy(DEMO / "demo", tmp_path)
    command = [support.PERFREEL, DEMO / "demo.data", "--binary=demo", "-j1", "-o", "listing:-", "-o", "out.json"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        os.truncate(tmp_path / "demo", 0)
        assert b"was cut short while it was read" in process.communicate()[1]
    assert process.returncode == 1
    assert os.listdir(tmp_path) == ["demo"]


# Limits

made = perfdata.Recording()


def test_sizes_in_the_header_are_not_believed(tmp_path):
    whole = made.file(made.comm("app"), made.sample(1))
    for place in [*range(8, 104, 8), *range(len(whole) - 400, len(whole) - 8, 8)]:
        for size in 2**31 - 1, 2**64 - 1:
            attempt(tmp_path, whole[:place] + struct.pack("Q", size) + whole[place + 8:])


def test_layers_of_gzip_share_one_limit(tmp_path):
    bomb = gzip.compress(gzip.compress(made.pipe()) + gzip.compress(bytes(1 << 20)) * 30000)
    summary, said = attempt(tmp_path, gzip.compress(bomb))
    assert summary is None
    assert "1000-fold" in said


def test_a_bomb_in_compressed_records(tmp_path):
    support.require("zstd")
    frame = subprocess.run(["zstd"], input=made.record(68, bytes(32760)) * 1000, capture_output=True).stdout
    bomb = [made.compressed(made.sample(1), True), *[made.record(81, frame)] * 3000]
    summary, said = attempt(tmp_path, made.file(*bomb))
    assert summary["samples"] == 1
    assert "8192-fold" in said


def test_a_trace_of_the_idle_thread_on_a_cpu_that_cannot_be(tmp_path):
    tid_and_cpu = FIRST_PSB - 12
    summary = converted(tmp_path,
                        DEMO_TRACE[:tid_and_cpu] + struct.pack("ii", 0, 1 << 20) + DEMO_TRACE[tid_and_cpu + 8:])
    assert (summary["threads"], summary["gaps"]["missing_code"]) == (2, 1)


def test_a_line_and_a_stack_without_end(tmp_path):
    heading, frame = b"app 7 1.000001: 1 cycles:\n", b"\t1130 leaf (/a)\n"
    assert converted(tmp_path, heading + frame + b"\n" + b"x" * (20 << 20))["samples"] == 1
    assert converted(tmp_path, heading + frame * 200000)["skipped_records"] > 0


# Crowds: each of these would run into the cap on CPU time if its cost were quadratic.

made, MANY = perfdata.Recording(), range(1, 100000)


def fork(parent, child, time):
    return made.record(7, struct.pack("iiiiQ", child, parent, child, parent, time) + made.trailer(parent, time))


def assert_stacks(tmp_path, records, expected, *arguments):
    converted(tmp_path, made.file(*records), "--weight", "samples", "-o", "folded:stacks", *arguments)
    assert support.parse_folded((tmp_path / "stacks").read_text()) == expected


def test_one_process_execs_again_and_again(tmp_path):
    assert_stacks(tmp_path, [
        made.comm("ab"[time % 2], time=time, by_exec=True) + made.mmap("/" + "ab"[time % 2], time=time) +
        made.sample(time) for time in MANY
    ], {"a;a+0x10": 49999, "b;b+0x10": 50000})


def test_one_pid_is_used_again_and_again(tmp_path):
    assert_stacks(tmp_path,
                  [fork(7, 8, time) + made.comm("ab"[time % 2], 8, time) + made.sample(time, pid=8) for time in MANY],
                  {"a;[unknown]": 49999, "b;[unknown]": 50000})


def test_each_child_forks_the_next(tmp_path):
    assert_stacks(tmp_path, [
        made.comm("app", 1),
        made.mmap("/a", pid=1), *(fork(pid, pid + 1, pid) + made.sample(pid, pid=pid + 1) for pid in MANY)
    ], {"app;a+0x10": 99999})


def test_a_jit_uses_the_same_memory_again_and_again(tmp_path):
    (tmp_path / "perf-7.map").write_text("".join(f"1000 100 f{number}\n" for number in range(300000)))
    assert_stacks(tmp_path, [made.comm("app"), made.mmap("//anon"),
                             made.sample(5)], {"app;f299999": 1}, "--symfs", ".")
