"""Runs commands in the benchmark's folder, and prints a row for each."""
import json
import os
import pathlib
import statistics
import subprocess
import time

HERE = pathlib.Path(__file__).resolve().parent
RUNS = int(os.environ.get("RUNS", 5))
REFERENCE_RUNS = int(os.environ.get("REFERENCE_RUNS", RUNS))
JOBS = len(os.sched_getaffinity(0))
HEADING = f"{'workload':14} {'run':24} {'seconds':>8} {'MB/s':>7} {'M calls/s':>9} {'peak MB':>7}  speed"


class Bench:
    def __init__(self, build, folder):
        self.build, self.folder, self.perfreel = build, folder, build / "perfreel"

    def quietly(self, *command):
        return subprocess.run(command, cwd=self.folder, check=True, capture_output=True, text=True).stdout

    def run_once(self, command):
        """Seconds and peak megabytes. GNU time takes the peak: a child of this script would count its pages too."""
        started = time.perf_counter()
        subprocess.run(["time", "-f%M", "-opeak", *command], cwd=self.folder, check=True,
                       stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        return time.perf_counter() - started, int((self.folder / "peak").read_text()) * 1024 / 1e6

    def workload(self, name, *inputs):
        return Workload(self, name, inputs or [f"{name}.data"])


class Workload:
    def __init__(self, bench, name, inputs):
        self.bench, self.name, self.inputs = bench, name, inputs
        self.size = sum((bench.folder / path).stat().st_size for path in inputs if str(path).endswith(".data"))
        self.calls = json.loads(bench.quietly(bench.perfreel, *inputs, "-osummary:-"))["calls"]

    def row(self, title, command, runs, against=None):
        """Returns the title and the seconds, which a later row can take as `against`."""
        seconds, peak = map(statistics.median, zip(*(self.bench.run_once(command) for _ in range(runs))))
        calls = f"{self.calls / seconds / 1e6:.1f}" if self.calls else "-"
        ratio = f"{against[1] / seconds:.2f} x {against[0]}" if against else ""
        figures = f"{seconds:8.3f} {self.size / seconds / 1e6:7.1f} {calls:>9} {peak:7.0f}"
        print(f"{self.name:14} {title:24} {figures}  {ratio}".rstrip(), flush=True)
        return title, seconds

    def reference(self, title, *command):
        return self.row(title, command, REFERENCE_RUNS)

    def command(self, output, jobs, *options):
        return [self.bench.perfreel, *self.inputs, f"-j{jobs}", "-o", output, *options]

    def perfreel(self, title, output="perfetto:/dev/null", *options, jobs=JOBS, against=None):
        return self.row(f"{title} -j{jobs}", self.command(output, jobs, *options), RUNS, against)

    def ratios(self, first, *others):
        """How many times as long as `first` each other command takes. They take turns, since a shared machine
        changes its pace from minute to minute."""
        rounds = [[self.bench.run_once(command)[0] for command in (first, *others)] for _ in range(3 * RUNS)]
        return [statistics.median(one[column] / one[0] for one in rounds) for column in range(1, len(others) + 1)]
