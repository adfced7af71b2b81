"""Whole recordings of real programs, against the simulator's truth."""
import gzip
import json

from support import Case, perfetto_sql
from support.simulated import score, workload

FOR_SCORING = ["--weight=instructions", "--no-demangle", "--group-by=none", "-o", "folded:-"]


class Truth(Case):
    def check(self, name, least_score, *score_options, overflows=False):
        recording = workload(name)
        truth = json.loads(recording.with_suffix(".data.totals").read_text())
        summary = self.summary(recording)
        for key in ["threads", "instructions", "calls", "returns"]:
            self.assertEqual(summary[key], truth[key], key)
        self.assertEqual(truth["overflows"] > 0, overflows)
        self.assertEqual(summary["gaps"], {"overflow": truth["overflows"], "lost": 0, "missing_code": 0, "mismatch": 0})
        self.assertEqual(summary["clamped_times"], 0)
        folded = self.perfreel(recording, *FOR_SCORING).stdout
        self.assertGreaterEqual(score(recording, folded, *score_options), least_score)

    def test_plain_calls(self):
        for name in ["ls", "ls-per-thread", "ls-cyc", "ls-noretcomp", "ls-deferred"]:
            with self.subTest(name):
                self.check(name, 99.9)

    def test_exceptions_jumps_and_signals(self):
        self.check("detours", 99.95)

    def test_retpolines(self):
        self.check("retpoline", 99.95)

    def test_fibers(self):
        self.check("fibers", 99.95)

    def test_processes_at_the_same_addresses(self):
        self.check("mixed", 99.95)

    def test_start_in_mid_stack(self):
        self.check("detours-attached", 99.8, "--partial")

    def test_overflows(self):
        self.check("detours-overflow", 99, overflows=True)

    def test_time_follows_the_cycle_counts(self):
        folded = self.perfreel(workload("ls-cyc"), "--no-demangle", "--group-by=none", "-o", "folded:-").stdout
        self.assertGreater(score(workload("ls-cyc"), folded, "--time"), 85)


class Timelines(Case):
    def test_same_bytes_at_any_number_of_jobs(self):
        names = ["t.pftrace", "t.json", "t.folded", "summary.json", "t.pftrace.gz"]
        for recording in map(workload, ["mixed", "detours-overflow", "detours-attached", "fibers"]):
            results = []
            for jobs in [1, 5]:
                self.perfreel(recording, f"-j{jobs}", *(f"-o{name}" for name in names))
                results.append([(self.folder / name).read_bytes() for name in names])
            self.assertEqual([name for name, one, other in zip(names, *results) if one != other], [], recording)
            self.assertTrue(gzip.decompress(results[0][-1]) == results[0][0])

    def test_perfetto_sees_one_tree_in_both_formats(self):
        self.perfreel(workload("detours-overflow"), "-ot.pftrace.gz", "-ot.json", "-osummary.json")
        trees = []
        for name in ["t.pftrace.gz", "t.json"]:
            self.assert_loads_in_perfetto(self.folder / name)
            trees.append(perfetto_sql(self.folder / name, """
                select pid, process.name, tid, thread.name, depth, slice.name, ts - (select min(ts) from slice), dur
                from slice join thread_track on track_id = thread_track.id join thread using (utid)
                join process using (upid) order by tid, slice.id"""))
        self.assertTrue(trees[0] == trees[1])
        self.assertEqual(len(trees[0]), json.loads((self.folder / "summary.json").read_text())["slices"])
        self.assertEqual({(row[1], row[3]) for row in trees[0]}, {("detours", "detours")})

    def test_timeline_has_the_stacks_of_folded(self):
        for recording in map(workload, ["detours-overflow", "fibers"]):
            self_times, path = {}, {}
            for piece in self.slices(recording):
                stack = path[piece.tid] = path.get(piece.tid, [])[:piece.depth] + [piece.name]
                for frames, sign in [(stack, 1), (stack[:-1], -1)]:
                    key = ";".join(frames)
                    self_times[key] = self_times.get(key, 0) + sign * (piece.end - piece.start)
            expected = {stack: time for stack, time in self_times.items() if stack and time}
            self.assertTrue(self.folded(recording, "--group-by=none") == expected)
