"""Selection and thinning, against what the whole timeline implies."""
import collections
import json

from support import TESTDATA, Case, parse_folded, perfetto_sql, slices_of
from support.answers import rows_of, with_stacks
from support.simulated import workload


def places(slices):
    return sorted((piece.tid, piece.start, piece.end, stack) for piece, stack in with_stacks(slices))


def length(piece):
    return piece.end - piece.start


class Selection(Case):
    def test_window_has_the_stacks_of_the_whole(self):
        for name in ["detours-attached", "fibers"]:
            whole = places(self.slices(workload(name)))
            last = max(place[2] for place in whole)
            for share in [0.3, 0.7, 0.8]:
                start, end = int(last * share), int(last * (share + 0.01))
                expected = sorted((tid, max(a, start), min(b, end), stack) for tid, a, b, stack in whole
                                  if a <= end and b >= start)
                with self.subTest(name=name, share=share):
                    self.assertEqual(places(self.slices(workload(name), f"--time=+{start}ns,+{end}ns")), expected)

    def test_absolute_times_and_open_ends(self):
        recording = workload("fibers")
        start = int(self.chrome(recording)["metadata"]["time_offset_ns"]) + 300000
        seconds = f"{start // 10**9}.{start % 10**9:09}"
        self.assertEqual(self.folded(recording, f"--time={seconds},"), self.folded(recording, "--time=+0.3ms,"))
        halves = [collections.Counter(self.folded(recording, f"--time={half}")) for half in [",+300us", "+300us,"]]
        self.assertTrue(all(halves) and halves[0] + halves[1] == self.folded(recording))

    def test_threads_processes_and_names(self):
        recording, options = workload("mixed"), ["--function=*alloc", "--group-by=tid"]
        whole = self.folded(recording, *options)
        groups = {stack.split(";")[0] for stack in whole}
        pid, tid = max(group for group in groups if group.startswith("detours-")).split("-")[1].split("/")
        for option, part in [(f"--tid={tid}", f"/{tid};"), (f"--pid={pid}", f"-{pid}/"), ("--comm=none,ls", "ls-")]:
            expected = {stack: weight for stack, weight in whole.items() if part in stack.split(";")[0] + ";"}
            self.assertTrue(0 < len(expected) < len(whole))
            self.assertEqual(self.folded(recording, *options, option), expected)
        self.assertEqual(self.summary(recording, f"--pid={pid}")["threads"], 3)

    def test_cpus_add_up(self):
        recording, options = workload("detours"), ["--weight=instructions"]
        parts = [collections.Counter(self.folded(recording, *options, f"--cpu={cpus}")) for cpus in ["0", "1-7"]]
        self.assertTrue(all(parts) and parts[0] + parts[1] == self.folded(recording, *options))
        self.assertEqual(sum(parts[0].values()), self.summary(recording, "--cpu=0")["instructions"])
        self.assertGreater(len(self.slices(recording, "--cpu=0")), 1000)

    def test_empty_selection_says_what_there_is(self):
        for option, hint in [("--pid=1", "fibers 4000"), ("--time=+1s,", "starts at"), ("--function=mian", "mean main?")]:
            self.assertIn(hint, self.perfreel(workload("fibers"), option, status=1).stderr)
        self.assertIn("knows no CPUs", self.perfreel(workload("ls-per-thread"), "--cpu=0", status=1).stderr)
        self.assertEqual(list(self.folder.iterdir()), [])


class Focus(Case):
    def test_function_keeps_the_weight_under_it_and_no_other(self):
        for weight in ["time", "instructions", "calls"]:
            whole = self.folded(workload("detours"), f"--weight={weight}")
            expected = {stack: value for stack, value in whole.items() if {"descend", "catch_at"} & set(stack.split(";"))}
            self.assertEqual(self.folded(workload("detours"), f"--weight={weight}", "--function=desc*d",
                                         "--function=catch_at"), expected)

    def test_slowest_are_whole_and_have_their_callers(self):
        whole = list(with_stacks(self.slices(workload("detours"))))
        for name in ["round_of_detours", "descend"]:
            calls = sorted((length(piece) for piece, stack in whole if name == piece.name not in stack[:-1]), reverse=True)
            got = self.slices(workload("detours"), f"--function={name}", "--slowest=3")
            kept = [piece for piece, stack in with_stacks(got) if name == piece.name not in stack[:-1]]
            self.assertEqual(sorted(map(length, kept), reverse=True), calls[:3])
            expected = [(piece.tid, piece.start, piece.end, stack) for piece, stack in whole if any(
                piece.tid == call.tid and (call.start <= piece.start and piece.end <= call.end and name in stack or
                                           piece.start <= call.start and call.end <= piece.end) for call in kept)]
            self.assertEqual(places(got), sorted(expected))

    def test_equal_calls_do_not_add_to_the_slowest(self):
        row = rows_of(self.perfreel(workload("detours"), "--function=work", "--slowest=9000", "-ocsv:-").stdout)
        self.assertEqual(row["work", "detours"]["calls"], 9000)
        self.assertEqual((row["main", "detours"]["self"], row["main", "detours"]["calls"]), (0, 0))

    def test_parameters_may_be_left_out(self):
        self.assertEqual(self.folded(workload("detours"), "--function=std::thread::join"),
                         self.folded(workload("detours"), "--function=_ZNSt6thread4joinEv"))


class Thinning(Case):
    def test_min_duration(self):
        whole = self.slices(workload("detours-overflow"))
        for least in [50, 2000]:
            self.assertEqual(places(self.slices(workload("detours-overflow"), f"--min-duration={least}ns")),
                             places([piece for piece in whole if length(piece) >= least]))

    def test_max_slices_keeps_the_longest_despite_ties(self):
        recording = workload("fibers")
        whole = self.slices(recording)
        lengths, all_places = sorted(map(length, whole), reverse=True), set(places(whole))
        for most in [1, 1000, len(whole) // 2, len(whole) - 50, len(whole) + 1]:
            done = self.perfreel(recording, f"--max-slices={most}", "-ochrome:-", "-osummary.json")
            kept = slices_of(json.loads(done.stdout))
            self.assertTrue(0.99 * min(most, len(whole)) <= len(kept) <= most, (most, len(kept)))
            self.assertTrue(sorted(map(length, kept), reverse=True) == lengths[:len(kept)])
            self.assertTrue(set(places(kept)) <= all_places)
            summary = json.loads((self.folder / "summary.json").read_text())
            self.assertEqual((summary["slices"], summary["too_short_slices"]), (len(kept), len(whole) - len(kept)))
            self.assertEqual(f"--min-duration={summary['min_duration_ns']}ns" in done.stderr, most < len(whole))

    def test_aggregates_are_not_thinned_and_jobs_do_not_matter(self):
        names, results = ["t.pftrace", "t.folded", "t.csv", "t.svg", "t.pprof"], []
        for jobs in [1, 4]:
            self.perfreel(workload("detours"), "--max-slices=5000", f"-j{jobs}", *(f"-o{name}" for name in names))
            results.append([(self.folder / name).read_bytes() for name in names])
        self.assertTrue(results[0] == results[1])
        self.assertTrue(parse_folded(results[0][1].decode()) == self.folded(workload("detours")))
        self.assert_loads_in_perfetto(self.folder / "t.pftrace")
        written = self.summary(workload("detours"), "--max-slices=5000", "-ochrome:/dev/null")["slices"]
        self.assertEqual(perfetto_sql(self.folder / "t.pftrace", "select count(*) from slice"), [[str(written)]])

    def test_ties_fill_the_room(self):
        """On stored bytes: a simulated recording differs with its path, and its last tie may not fit."""
        self.perfreel(TESTDATA / "demo/demo.data", "--symfs", TESTDATA / "demo", "--max-slices=5000", "-ot.pftrace")
        self.assertEqual(perfetto_sql(self.folder / "t.pftrace", "select count(*) from slice"), [["5000"]])

    def test_slice_counts(self):
        recording = workload("ls-cyc")
        totals = rows_of(self.perfreel(recording, "--weight=instructions", "-ocsv:-").stdout)
        kept = self.slices(recording, "--slice-counts", "--min-duration=10us")
        counts = next(piece.args for piece in kept if piece.name == "__libc_start_main")
        self.assertEqual(counts["instructions"], totals["__libc_start_main", "libc.so.6"]["total"])
        self.assertAlmostEqual(counts["ipc"], counts["instructions"] / counts["cycles"], places=3)
        self.assertNotIn("cycles", self.slices(workload("fibers"), "--slice-counts")[0].args)


class Samples(Case):
    """Samples go through the same filters, but have no calls."""

    def setUp(self):
        super().setUp()
        stacks = ["leaf left main", "leaf right main", "leaf right main", "main", "right main"]
        (self.folder / "perf.data").write_text("".join(
            f"app 7/7 10.00{i}000: 100 cycles:\n" + "".join(f"\t1000 {name}+0x1 (/opt/app)\n" for name in stack.split()) + "\n"
            for i, stack in enumerate(stacks)))

    def test_filters(self):
        self.assertEqual(self.folded("--function=right", "--slowest=1"), {"app;main;right;leaf": 200})
        self.assertEqual(self.folded("--time=10.002,+3ms", "--weight=samples"), {"app;main;right;leaf": 1, "app;main": 1})
        self.assertEqual([piece.name for piece in self.slices("--min-duration=1.5ms")], ["main", "right", "leaf"])

    def test_table(self):
        table = rows_of(self.perfreel("-ocsv:-").stdout)
        self.assertEqual({name: (row["calls"], row["self"], row["total"]) for (name, _), row in table.items()},
                         {"leaf": (0, 300, 300), "main": (0, 100, 500), "right": (0, 100, 300), "left": (0, 0, 100)})
        self.assertIn("are: period, samples", self.perfreel("--weight=calls", status=2).stderr)
