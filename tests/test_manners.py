"""Usage errors, terminals, pipes, and outputs that cannot be written."""
import fcntl
import os
import resource
import shutil
import signal
import struct
import subprocess
import termios

from support import PERFREEL, Case
from support.answers import read_to_end
from support.simulated import workload


class Usage(Case):
    def test_mistakes_are_answered_with_the_right_thing(self):
        for arguments, hint in [
                ("--max-slcies=3", "mean --max-slices?"), ("--slices=3", "mean --max-slices?"),
                ("-o flamegrpah:x", "mean flamegraph?"), ("-o x.folde", "mean .folded?"), ("-o functions", "functions:-"),
                ("--weight=instruction", "mean instructions?"), ("--weight=period", "are: time, instructions, calls"),
                ("--time", "needs a value"), ("--strict=1", "takes no value"), ("--time=+2ms,+1ms", "ends before"),
                ("--time=10%", "FROM,TO"), ("--min-duration=5", "unit"), ("--cpu=1,", "1,4-7"), ("--slowest=0", "from 1"),
                ("--slowest=3", "needs --function"), ("--max-regression=1", "needs --baseline"),
                ("--max-unresolved=nan", "percentage"), ("-o %i.csv", "needs --split"), ("-i x", "without one"),
                ("-o a.csv -o folded:./a.csv", "same place"), ("-o csv:- -o folded:/dev/stdout", "same place")]:
            with self.subTest(arguments):
                self.assertIn(hint, self.perfreel(workload("fibers"), *arguments.split(), status=2).stderr)
        self.assertEqual(os.listdir(self.folder), [])

    def test_an_input_is_never_overwritten(self):
        shutil.copy(workload("fibers"), self.folder / "perf.data")
        os.symlink("perf.data", self.folder / "link.json")
        self.perfreel("-ofolded:perf.data", status=2)
        self.perfreel("-olink.json", status=2)
        with open(self.folder / "perf.data") as source:
            self.perfreel("-", "-olink.json", stdin=source, status=2)
        self.assertEqual((self.folder / "perf.data").read_bytes(), workload("fibers").read_bytes())

    def test_descriptors_are_written_through_and_never_mixed_up(self):
        def shell(line):
            return subprocess.run(["sh", "-c", line, PERFREEL, workload("fibers")], cwd=self.folder, capture_output=True).returncode

        self.assertEqual(shell('echo kept >log; "$0" "$1" -ofolded:/dev/fd/3 3>>log'), 0)
        self.assertEqual(shell('cat "$1" | "$0" - -oalone.folded 2>&-'), 0)
        self.assertEqual((self.folder / "log").read_text(), "kept\n" + (self.folder / "alone.folded").read_text())
        self.assertEqual(shell('"$0" "$1" -ofolded:- >&-'), 1)

    def test_a_program_is_never_overwritten(self):
        shutil.copy(workload("fibers").with_suffix(""), self.folder / "fibers")
        self.assertIn("is a program", self.perfreel(workload("fibers"), "-obolt:fibers", status=2).stderr)

    def test_a_second_window_or_event_is_not_dropped(self):
        self.assertIn("only one", self.perfreel(workload("fibers"), "--time=+1us,+2us", "--time=+5us,", status=2).stderr)
        self.assertIn("only one", self.perfreel(workload("fibers"), "--event=a", "--event=b", status=2).stderr)

    def test_split(self):
        inputs = [workload("fibers"), workload("detours")]
        self.assertIn("%i", self.perfreel(*inputs, "--split", "-oall.csv", status=2).stderr)
        self.perfreel(*inputs, "--split", "-o%i.csv")
        for recording in inputs:
            self.assertEqual((self.folder / f"{recording.name}.csv").read_text(), self.perfreel(recording, "-ocsv:-").stdout)

    def on_terminal(self, *arguments):
        ours, theirs = os.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
        process = subprocess.Popen([PERFREEL, workload("detours"), *arguments], stdout=theirs, stderr=theirs,
                                   env=os.environ | {"NO_COLOR": "1"})
        os.close(theirs)
        return read_to_end(ours), process.wait()

    def test_terminals_get_a_screenful_and_nothing_binary(self):
        text, status = self.on_terminal("-ofunctions:-")
        self.assertEqual(status, 0)
        self.assertTrue(len(text.splitlines()) < 24 and max(map(len, text.splitlines())) <= 80, text)
        self.assertTrue(" work" in text and "a pipe shows all" in text and "\033" not in text, text)
        for name in ["perfetto", "pprof"]:
            self.assertEqual(self.on_terminal(f"-o{name}:-")[1], 2)


class OutputFaults(Case):
    def setUp(self):
        super().setUp()
        (self.folder / "old.json").write_text("old")

    def assert_untouched(self):
        self.assertEqual({file.name: file.read_text() for file in self.folder.iterdir()}, {"old.json": "old"})

    def start(self, *arguments, **options):
        return subprocess.Popen([PERFREEL, workload("detours"), *arguments], cwd=self.folder, stdout=subprocess.PIPE,
                                stderr=subprocess.PIPE, **options)

    def test_full_device(self):
        for name in ["perfetto", "csv"]:
            done = self.perfreel(workload("detours"), "-oold.json", f"-o{name}:/dev/full", status=1)
            self.assertIn("/dev/full: cannot write: No space left", done.stderr)
            self.assert_untouched()

    def test_file_size_limit(self):
        done = self.perfreel(workload("detours"), "-oold.json", status=1,
                             preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100000, 100000)))
        self.assertIn("old.json: cannot write: File too large", done.stderr)
        self.assert_untouched()

    def test_missing_folder(self):
        self.assertIn("none/t.csv", self.perfreel(workload("fibers"), "-oold.json", "-onone/t.csv", status=1).stderr)
        self.assert_untouched()

    def test_signals(self):
        for number in [signal.SIGINT, signal.SIGTERM]:
            with self.start("-oold.json", "-ochrome:-", preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as process:
                process.stdout.read(100000)  # the rest does not fit the pipe, so it is in mid-run
                process.send_signal(number)
                self.assertEqual(process.wait(), -number)
            self.assert_untouched()

    def test_closed_pipe_is_quiet_and_costs_no_finished_file(self):
        for name, is_written in [("chrome", False), ("folded", True)]:
            with self.start(f"-o{name}:-", "-ot.csv", restore_signals=False) as process:
                process.stdout.read(1)
                process.stdout.close()
                self.assertEqual((process.stderr.read(), process.wait()), (b"", -signal.SIGPIPE))
            self.assertEqual((self.folder / "t.csv").exists(), is_written)

    def test_named_pipes_and_devices(self):
        os.mkfifo(self.folder / "pipe")
        with self.start("-ocsv:pipe", "-operfetto:/dev/null", "-ochrome:/dev/null") as process:
            self.assertEqual((self.folder / "pipe").read_text(), self.perfreel(workload("detours"), "-ocsv:-").stdout)
            self.assertEqual(process.wait(), 0)
        self.assertTrue((self.folder / "pipe").is_fifo())
