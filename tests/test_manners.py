"""Usage errors, terminals, pipes, and outputs that cannot be written."""
import fcntl
import os
import resource
import shutil
import signal
import struct
import subprocess
import termios

import pytest

from support import PERFREEL
from support.answers import read_to_end

# Usage


def test_mistakes_are_answered_with_the_right_thing(perfreel, tmp_path, workload):
    for arguments, hint in [("--max-slcies=3", "mean --max-slices?"), ("--slices=3", "mean --max-slices?"),
                            ("-o flamegrpah:x", "mean flamegraph?"), ("-o x.folde", "mean .folded?"),
                            ("-o functions", "functions:-"), ("--weight=instruction", "mean instructions?"),
                            ("--weight=period", "are: time, instructions, calls"), ("--time", "needs a value"),
                            ("--strict=1", "takes no value"), ("--time=+2ms,+1ms", "ends before"),
                            ("--time=10%", "FROM,TO"), ("--min-duration=5", "unit"), ("--cpu=1,", "1,4-7"),
                            ("--slowest=0", "from 1"), ("--slowest=3", "needs --function"),
                            ("--max-regression=1", "needs --baseline"), ("--max-unresolved=nan", "percentage"),
                            ("-o %i.csv", "needs --split"), ("-i x", "without one"), ("--h", "--hide or --help"),
                            ("-o a.csv -o folded:./a.csv", "same place"),
                            ("-o csv:- -o folded:/dev/stdout", "same place")]:
        assert hint in perfreel(workload("fibers"), *arguments.split(), status=2).stderr
    assert os.listdir(tmp_path) == []


def test_an_input_is_never_overwritten(perfreel, tmp_path, workload):
    shutil.copy(workload("fibers"), tmp_path / "perf.data")
    os.symlink("perf.data", tmp_path / "link.json")
    perfreel("-ofolded:perf.data", status=2)
    perfreel("-olink.json", status=2)
    with open(tmp_path / "perf.data") as source:
        perfreel("-", "-olink.json", stdin=source, status=2)
    assert (tmp_path / "perf.data").read_bytes() == workload("fibers").read_bytes()


def test_descriptors_are_written_through_and_never_mixed_up(tmp_path, workload):
    def shell(line):
        return subprocess.run(["sh", "-c", line, PERFREEL, workload("fibers")], cwd=tmp_path,
                              capture_output=True).returncode

    assert shell('echo kept >log; "$0" "$1" -ofolded:/dev/fd/3 3>>log') == 0
    assert shell('cat "$1" | "$0" - -oalone.folded 2>&-') == 0
    assert (tmp_path / "log").read_text() == "kept\n" + (tmp_path / "alone.folded").read_text()
    assert shell('"$0" "$1" -ofolded:- >&-') == 1


def test_a_program_is_never_overwritten(perfreel, tmp_path, workload):
    shutil.copy(workload("fibers").with_suffix(""), tmp_path / "fibers")
    assert "is a program" in perfreel(workload("fibers"), "-obolt:fibers", status=2).stderr


def test_a_second_window_or_event_is_not_dropped(perfreel, workload):
    assert "only one" in perfreel(workload("fibers"), "--time=+1us,+2us", "--time=+5us,", status=2).stderr
    assert "only one" in perfreel(workload("fibers"), "--event=a", "--event=b", status=2).stderr


def test_split(perfreel, tmp_path, workload):
    inputs = [workload("fibers"), workload("detours")]
    assert "%i" in perfreel(*inputs, "--split", "-oall.csv", status=2).stderr
    perfreel(*inputs, "--split", "-o%i.csv")
    for recording in inputs:
        assert (tmp_path / f"{recording.name}.csv").read_text() == perfreel(recording, "-ocsv:-").stdout


def on_terminal(workload, *arguments):
    ours, theirs = os.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
    process = subprocess.Popen([PERFREEL, workload("detours"), *arguments], stdout=theirs, stderr=theirs,
                               env=os.environ | {"NO_COLOR": "1"})
    os.close(theirs)
    return read_to_end(ours), process.wait()


def test_terminals_get_a_screenful_and_nothing_binary(workload):
    text, status = on_terminal(workload, "-ofunctions:-")
    assert status == 0
    assert len(text.splitlines()) < 24 and max(map(len, text.splitlines())) <= 80, text
    assert " work" in text and "a pipe shows all" in text and "\033" not in text, text
    for name in ["perfetto", "pprof"]:
        assert on_terminal(workload, f"-o{name}:-")[1] == 2


# Output faults


@pytest.fixture
def old_output(tmp_path):
    (tmp_path / "old.json").write_text("old")


def assert_untouched(tmp_path):
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"old.json": "old"}


def start(tmp_path, workload, *arguments, **options):
    return subprocess.Popen([PERFREEL, workload("detours"), *arguments], cwd=tmp_path, stdout=subprocess.PIPE,
                            stderr=subprocess.PIPE, **options)


def test_full_device(perfreel, tmp_path, workload, old_output):
    for name in ["perfetto", "csv"]:
        done = perfreel(workload("detours"), "-oold.json", f"-o{name}:/dev/full", status=1)
        assert "/dev/full: cannot write: No space left" in done.stderr
        assert_untouched(tmp_path)


def test_file_size_limit(perfreel, tmp_path, workload, old_output):
    done = perfreel(workload("detours"), "-oold.json", status=1,
                    preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100000, 100000)))
    assert "old.json: cannot write: File too large" in done.stderr
    assert_untouched(tmp_path)


def test_missing_folder(perfreel, tmp_path, workload, old_output):
    assert "none/t.csv" in perfreel(workload("fibers"), "-oold.json", "-onone/t.csv", status=1).stderr
    assert_untouched(tmp_path)


def test_signals(tmp_path, workload, old_output):
    for number in [signal.SIGINT, signal.SIGTERM]:
        with start(tmp_path, workload, "-oold.json", "-ochrome:-",
                   preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as process:
            process.stdout.read(100000)  # the rest does not fit the pipe, so it is in mid-run
            process.send_signal(number)
            assert process.wait() == -number
        assert_untouched(tmp_path)


def test_closed_pipe_is_quiet_and_costs_no_finished_file(tmp_path, workload, old_output):
    for name, is_written in [("chrome", False), ("folded", True)]:
        with start(tmp_path, workload, f"-o{name}:-", "-ot.csv", restore_signals=False) as process:
            process.stdout.read(1)
            process.stdout.close()
            assert (process.stderr.read(), process.wait()) == (b"", -signal.SIGPIPE)
        assert (tmp_path / "t.csv").exists() == is_written


def test_named_pipes_and_devices(perfreel, tmp_path, workload, old_output):
    os.mkfifo(tmp_path / "pipe")
    with start(tmp_path, workload, "-ocsv:pipe", "-operfetto:/dev/null", "-ochrome:/dev/null") as process:
        assert (tmp_path / "pipe").read_text() == perfreel(workload("detours"), "-ocsv:-").stdout
        assert process.wait() == 0
    assert (tmp_path / "pipe").is_fifo()
