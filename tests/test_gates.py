"""The gates, and baselines as they come back from spreadsheets."""
import csv
import gzip
import io
import re

from support import Case, fixture
from support.answers import odd_names
from support.simulated import simulate, workload

# Users have stored this format, so it stays as it is.
FORMAT_1 = """\
format,weight,function,program,calls,self,total,min_ns,median_ns,p99_ns,max_ns
1,calls,work,detours,1000,1000,1000,5,8,732,2820
1,calls,"pair<int, char>::swap(""x"")",detours,20,20,20,1,1,1,1
1,calls,'=sum,detours,3,3,3,1,1,1,1
1,calls,libgcc_s.so.1+0x10,libgcc_s.so.1,300,300,300,24,39,131,136
1,calls,libgcc_s.so.1+0x20,libgcc_s.so.1,200,200,200,24,39,131,136
1,calls,[syscall],,387,387,389,942,1224,1368,539081
"""


@fixture
def more_detours(folder):
    simulate(folder, "more", [workload("detours").with_suffix(""), "30"])


def as_csv(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


class Quality(Case):
    def test_strict_fails_on_gaps_and_damage_only(self):
        self.perfreel(workload("detours-attached"), "--strict", "-osummary.json")
        self.assertIn("(overflow)", self.perfreel(workload("detours-overflow"), "--strict", "-ot.csv", status=3).stderr)
        self.assertTrue((self.folder / "t.csv").exists())
        (self.folder / "cut.data").write_bytes(workload("detours").read_bytes()[:400000])
        self.assertIn("a damaged input", self.perfreel("cut.data", "--strict", status=3).stderr)

    def test_max_unresolved(self):
        percent = self.summary(workload("detours"))["unresolved_percent"]
        self.perfreel(workload("detours"), f"--max-unresolved={percent + 0.01}%", "-osummary.json")
        self.perfreel(workload("detours"), f"--max-unresolved={percent - 0.01}", "-osummary.json", status=3)


class Regression(Case):
    def gate(self, recording, *options, status=0):
        return self.perfreel(recording, "--baseline=base.csv", "--max-regression=0", "-osummary.json", *options,
                             status=status).stderr

    def baseline(self, recording):
        self.perfreel(recording, "--weight=instructions", "-obase.csv")
        return list(csv.reader(io.StringIO((self.folder / "base.csv").read_text())))

    def test_more_work_fails_and_is_named(self):
        self.baseline(workload("detours"))
        self.assertIn("+0.00%", self.gate(workload("detours")))
        report = self.gate(more_detours() / "more.data", "--max-regression=5", status=3)
        self.assertRegex(report, r"the whole\n.* \+(49|50)\.\d\d%  work \(detours\)\n")
        self.assertIn("[unnamed functions] (libgcc_s.so.1)", report)
        self.assertNotIn("round_of_detours", report)
        self.gate(more_detours() / "more.data", "--max-regression=60")

    def test_one_function_can_fail_it_unless_it_is_small(self):
        for name, status in [("work", 3), ("main", 0)]:
            rows = self.baseline(workload("detours"))
            row = next(row for row in rows if row[2] == name)
            rows.append(row[:2] + ["gone"] + row[3:])
            row[5] = "1"
            (self.folder / "base.csv").write_text(as_csv(rows))
            self.assertEqual(f" {name} (detours)" in self.gate(workload("detours"), status=status), bool(status))

    def test_spreadsheets(self):
        rows = self.baseline(odd_names())
        grouped = rows[:1] + [row[:5] + [f"{int(row[5]):_.2f}".replace(".", ",").replace("_", ".")] + row[6:]
                              for row in rows[1:]]
        for name, content in {
                "European": as_csv(grouped, delimiter=";").encode("utf-8-sig"),
                "UTF-16": as_csv(rows, delimiter="\t").encode("utf-16"),
                "title": ("sep=,\rMy baseline\r\r" + as_csv(rows + [[""] * 11], lineterminator="\r")).encode(),
                "columns": as_csv([["note"] + row[::-1] for row in rows], quoting=csv.QUOTE_ALL).encode(),
                "no apostrophes": as_csv([[cell.lstrip("'") for cell in row] for row in rows]).encode(),
                "gzip": gzip.compress(as_csv(rows).encode())}.items():
            with self.subTest(name):
                (self.folder / "base.csv").write_bytes(content)
                self.assertIn("+0.00%", self.gate(odd_names()))

    def test_a_number_with_two_readings_needs_another_to_settle_it(self):
        header = "format;weight;function;program;self\n"
        for mark, other in ".,", ",.":
            rows = header + f"1;calls;work;detours;5{mark}000\n1;calls;f;p;1{other}250{other}000\n"
            (self.folder / "base.csv").write_text(rows)
            self.assertIn(f'line 2: self is "5{mark}000"', self.gate(workload("detours"), status=1))
            (self.folder / "base.csv").write_text(rows.replace(other, mark))
            self.assertRegex(self.gate(workload("detours"), status=3), r"1,255,000 .* the whole")

    def test_lost_trace_is_no_improvement(self):
        self.baseline(workload("detours"))
        report = self.gate(workload("detours-overflow"), "--max-regression=1000", status=3)
        self.assertIn("(overflow), which could hide growth", report)
        self.assertNotIn("Nothing grew", report)

    def test_few_lost_samples_do_not_matter(self):
        samples = "".join(f"a 7 1.{i:06}: 5000 cycles: 1130 f (/a)\n" for i in range(1, 1000))
        (self.folder / "text").write_text(samples)
        self.perfreel("text", "-obase.csv")
        (self.folder / "text").write_text(samples + "a 7 1.500000: PERF_RECORD_LOST lost 1\n")
        self.gate("text", "--max-regression=2")
        self.assertIn("1 lost sample, which could hide", self.gate("text", "--max-regression=0.5", status=3))

    def test_nothing_passes_for_want_of_counts(self):
        self.baseline(workload("detours"))
        self.assertIn("with --quick", self.gate(workload("detours"), "--quick", status=2))

    def sampled(self, event, program="/a"):
        (self.folder / "text").write_text(f"a 7 1.000001: 5000 {event}: 1130 f ({program})\n")
        return "text"

    def test_events_are_not_mixed_up(self):
        self.perfreel(self.sampled("cycles"), "-obase.csv")
        self.assertIn("+0.00%", self.gate("text"))
        self.assertIn("is of cycles", self.gate(self.sampled("cpu-clock"), status=2))
        self.perfreel("text", "-obase.csv")
        self.assertIn("names no event", self.gate(self.sampled("cycles")))

    def test_generated_code_is_the_same_under_any_pid(self):
        self.perfreel(self.sampled("cycles", "/tmp/perf-7.map"), "-obase.csv")
        self.assertIn("+0.00%", self.gate(self.sampled("cycles", "/tmp/perf-812.map")))
        self.gate(self.sampled("cycles", "/tmp/other"), status=3)

    def test_format_1_stays_readable(self):
        (self.folder / "base.csv").write_text(FORMAT_1)
        report = self.gate(workload("detours"), status=3)
        before = {name: count for count, name in re.findall(r"^ +([\d,]+) +[\d,]+ +\+\S+%  (.*)", report, re.M)}
        self.assertEqual(before, {"the whole": "1,910", "work (detours)": "1,000",
                                  "[unnamed functions] (libgcc_s.so.1)": "500"})

    def test_refusals(self):
        header = "format,weight,function,program,self\n"
        for content, message in [("", "no header"), (header, "no rows"), ("format,weight,function,program\n", '"self"'),
                                 (header + "2,time,f,p,1\n", 'line 2: format is "2"'),
                                 (header + "1,time,f,p,1\n1,calls,g,p,1\n", 'line 3: weight is "calls"'),
                                 (header + "1,time,f,p,1.5\n", "a whole number"),
                                 (header + "1,time,f,p," + "9" * 30, "a whole number"),
                                 (header + "1,time,f(a,b),p,1\n", "6 cells"), (header + '1,time,"f', "never closed"),
                                 ("PK\3\4\0", "not text")]:
            (self.folder / "base.csv").write_text(content)
            self.assertIn(message, self.gate(workload("fibers"), status=1))
        self.baseline(workload("fibers"))
        self.assertIn("is in instructions", self.gate(workload("fibers"), "--weight=time", status=2))
        self.assertIn("is an input", self.gate(workload("fibers"), "-obase.csv", status=2))
