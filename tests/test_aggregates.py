"""Tables, pprof, call graphs and flame graphs, against the timeline and in their real readers."""
import collections
import gzip
import json
import math
import re
import xml.etree.ElementTree

from support import Case, perfetto_sql, require, run
from support.answers import ODD_NAMES, odd_names, printable, rows_of, viewer
from support.simulated import workload


class Tables(Case):
    def table(self, *arguments):
        return rows_of(self.perfreel(*arguments, "-ocsv:-").stdout)

    def test_self_and_total_follow_the_stacks(self):
        for weight in ["time", "instructions", "calls"]:
            expected, got = collections.Counter(), collections.Counter()
            for stack, value in self.folded(workload("detours"), f"--weight={weight}", "--group-by=none").items():
                expected[stack.split(";")[-1], "self"] += value
                expected.update({(name, "total"): value for name in stack.split(";")})
            for (name, _), row in self.table(workload("detours"), f"--weight={weight}").items():
                got.update({(name, key): row[key] for key in ["self", "total"]})
            self.assertEqual(+got, expected)

    def test_calls_and_durations_follow_the_timeline(self):
        lengths = collections.defaultdict(list)
        for piece in self.slices(workload("detours")):
            if piece.program == "detours":
                lengths[piece.name].append(piece.end - piece.start)
        table = self.table(workload("detours"))
        for name in ["work", "descend", "throw_from", "round_of_detours", "rounds", "main"]:
            row, known = table[name, "detours"], sorted(lengths[name])
            self.assertEqual((row["calls"], row["min_ns"], row["max_ns"]), (len(known), known[0], known[-1]))
            for key, share in [("median_ns", 50), ("p99_ns", 99)]:
                exact = known[math.ceil(len(known) * share / 100) - 1]
                self.assertAlmostEqual(row[key], exact, delta=exact / 100)

    def test_functions_lists_the_heaviest_first(self):
        table = self.table(workload("fibers"), "--weight=instructions")
        lines = self.perfreel(workload("fibers"), "--weight=instructions", "-ofunctions:-").stdout.splitlines()
        self.assertEqual(lines[0], f"{sum(row['self'] for row in table.values()):,} instructions in {len(table)} functions")
        self.assertEqual([line.split()[0] for line in lines[3:]],
                         [f"{weight:,}" for weight in sorted((row["self"] for row in table.values()), reverse=True)])

    def test_callgraph_has_the_layout_of_pmcstat(self):
        text = self.perfreel(odd_names(), "--function=größe", "--function=<script>", "--weight=calls", "--max-depth=3",
                             "-ocallgraph:-").stdout
        whole = int(re.match(r"@ calls \[(\d+) calls\]\n\n", text)[1])
        for name, count in [("größe", 8), ("<script>", 1)]:
            self.assertIn(f"\n\n{100 * count / whole:05.2f}%  [{count}]        {name} @ {odd_names().with_suffix('')}\n"
                          f" 100.0%  [{count}]         calls\n"
                          f"  100.0%  [{count}]          main\n\n", text)

    def test_callgraph_divides_a_function_among_its_callers(self):
        expected = collections.Counter()
        for stack, weight in self.folded(workload("detours"), "--weight=calls").items():
            if stack.endswith(";work"):
                expected[stack.split(";")[-2]] += weight
        text = self.perfreel(workload("detours"), "--weight=calls", "--max-depth=2", "-ocallgraph:-").stdout
        tree = next(part for part in text.split("\n\n") if " work @ " in part.split("\n")[0])
        got = [(name, int(count)) for count, name in re.findall(r"\n \S+ +\[(\d+)\] +(\S+)", tree)]
        self.assertEqual(got, sorted(expected.items(), key=lambda item: (-item[1], item[0])))


class Readers(Case):
    def test_pprof_format_reads_the_same_stacks(self):
        self.perfreel(workload("detours"), "-op.pprof")
        self.assertTrue(viewer("import.mjs", "pprof", self.folder / "p.pprof") ==
                        [{"unit": "nanoseconds", "stacks": self.folded(workload("detours"))}])

    def test_googles_pprof_gives_the_same_totals(self):
        require("go")
        self.perfreel(workload("detours"), "--weight=instructions", "-op.pb.gz", "-op.csv")
        top = run("go", "tool", "pprof", "-top", self.folder / "p.pb.gz")
        table = rows_of((self.folder / "p.csv").read_text())
        self.assertIn(f"of {sum(row['self'] for row in table.values())} total", top)
        for name in ["work", "descend"]:
            self.assertRegex(top, rf" {table[name, 'detours']['self']} .* {table[name, 'detours']['total']} .* {name}\n")

    def test_devtools_and_speedscope_load_chrome_json(self):
        self.perfreel(workload("fibers"), "--max-slices=500", "-ot.json")
        count = len(self.slices(workload("fibers"), "--max-slices=500"))
        self.assertEqual(viewer("import.mjs", "devtools", self.folder / "t.json"), [{"4000": count}])
        viewer("screenshot.mjs", "speedscope", self.folder / "t.json", self.folder / "t.png")

    def test_flame_graph_zooms_and_searches(self):
        self.perfreel(odd_names(), "--weight=instructions", "-of.svg", "-of.csv")
        first, zoomed, reset, found, long_zoomed, cleared = viewer(
            "flamegraph.mjs", self.folder / "f.svg", "click=<script>", "reset", "search=^<script>$|^long", "click=long",
            "key=Escape")

        def frame(view, name):
            return next((frame for frame in view["frames"] if frame["title"].startswith(name)), None)

        table = rows_of((self.folder / "f.csv").read_text())
        whole = sum(row["self"] for row in table.values())
        shares = [table[printable(name), "odd"]["total"] / whole for name in (ODD_NAMES[0], ODD_NAMES[2])]
        self.assertAlmostEqual(frame(first, "<script>")["share"], shares[0], places=3)
        self.assertEqual(frame(first, "main")["colour"], frame(first, "calls")["colour"])
        self.assertNotEqual(frame(first, "main")["colour"], frame(first, "__libc_start_main")["colour"])
        self.assertEqual((frame(zoomed, "<script>")["share"], frame(zoomed, "long")), (1, None))
        self.assertEqual([frame["title"][:4] for frame in found["frames"] if frame["isMatch"]], ["<scr", "long"])
        self.assertIn(f"{100 * sum(shares):.2f}%", found["matched"])
        self.assertEqual(frame(long_zoomed, "long")["share"], 1)
        self.assertTrue(first == reset == cleared)
        self.assertEqual(cleared["faults"], [])


class OddNames(Case):
    def test_they_stay_text_in_every_output(self):
        names = list(map(printable, ODD_NAMES))
        formats = ["chrome", "folded", "flamegraph", "functions", "csv", "callgraph", "summary"]
        self.perfreel(odd_names(), "--function=calls", *(f"-o{name}:{name}" for name in formats), "-ot.pftrace", "-op.pb.gz")
        texts = {name: (self.folder / name).read_bytes().decode() for name in formats}
        for name, text in texts.items():
            self.assertIsNone(re.search(r"[\0-\t\v-\x1f]", text), name)

        self.assertLessEqual(set(names), {event["name"] for event in json.loads(texts["chrome"])["traceEvents"]})
        self.assertLessEqual({name.replace(";", ":") for name in names},
                             {line.rsplit(" ", 1)[0].split(";")[-1] for line in texts["folded"].splitlines()})
        table = rows_of(texts["csv"])
        self.assertEqual([table["'" * (name[0] in "=+") + name, "odd"]["calls"] for name in names], list(range(1, 10)))
        picture = xml.etree.ElementTree.fromstring(texts["flamegraph"])
        self.assertEqual(len(picture.findall(".//{*}script")), 1)
        self.assertLessEqual(set(names), set(picture.find("*[@id='names']").text.split("\n")))
        for name in names:
            self.assertTrue(name in texts["functions"] and name in texts["callgraph"])
            self.assertTrue(name.encode() in gzip.decompress((self.folder / "p.pb.gz").read_bytes()))
        rows = perfetto_sql(self.folder / "t.pftrace", "select distinct name from slice")
        self.assertLessEqual(set(names), set(map("|".join, rows)))
