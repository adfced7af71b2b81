"""The gates, and baselines as they come back from spreadsheets."""
import csv
import gzip
import io
import re

from support.simulated import simulate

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


def as_csv(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


# Quality


def test_strict_fails_on_gaps_and_damage_only(perfreel, tmp_path, workload):
    perfreel(workload("detours-attached"), "--strict", "-osummary.json")
    assert "(overflow)" in perfreel(workload("detours-overflow"), "--strict", "-ot.csv", status=3).stderr
    assert (tmp_path / "t.csv").exists()
    (tmp_path / "cut.data").write_bytes(workload("detours").read_bytes()[:400000])
    assert "a damaged input" in perfreel("cut.data", "--strict", status=3).stderr


def test_max_unresolved(perfreel, workload):
    percent = perfreel.summary(workload("detours"))["unresolved_percent"]
    perfreel(workload("detours"), f"--max-unresolved={percent + 0.01}%", "-osummary.json")
    perfreel(workload("detours"), f"--max-unresolved={percent - 0.01}", "-osummary.json", status=3)


# Regression


def gate(perfreel, recording, *options, status=0):
    return perfreel(recording, "--baseline=base.csv", "--max-regression=0", "-osummary.json", *options,
                    status=status).stderr


def baseline(perfreel, recording):
    perfreel(recording, "--weight=instructions", "-obase.csv")
    return list(csv.reader(io.StringIO((perfreel.folder / "base.csv").read_text())))


def test_more_work_fails_and_is_named(perfreel, workload):
    baseline(perfreel, workload("detours"))
    assert "+0.00%" in gate(perfreel, workload("detours"))
    more = simulate(perfreel.folder, "more", [workload("detours").with_suffix(""), "30"])
    report = gate(perfreel, more, "--max-regression=5", status=3)
    assert re.search(r"the whole\n.* \+(49|50)\.\d\d%  work \(detours\)\n", report)
    assert "[unnamed functions] (libgcc_s.so.1)" in report
    assert "round_of_detours is called 90 times, was 60" in report
    assert "round_of_detours (detours)" not in report
    gate(perfreel, more, "--max-regression=60")


def test_one_function_can_fail_it_unless_it_is_small(perfreel, tmp_path, workload):
    for name, status in [("work", 3), ("main", 0)]:
        rows = baseline(perfreel, workload("detours"))
        row = next(row for row in rows if row[2] == name)
        rows.append(row[:2] + ["gone"] + row[3:])
        row[5:7] = "1", str(int(row[6]) - int(row[5]) + 1)
        (tmp_path / "base.csv").write_text(as_csv(rows))
        assert (f" {name} (detours)" in gate(perfreel, workload("detours"), status=status)) == bool(status)


def test_spreadsheets(perfreel, tmp_path, odd_names):
    rows = baseline(perfreel, odd_names)
    grouped = rows[:1] + [
        row[:5] + [f"{int(row[5]):_.2f}".replace(".", ",").replace("_", ".")] + row[6:] for row in rows[1:]
    ]
    for name, content in {
            "European": as_csv(grouped,
                               delimiter=";").encode("utf-8-sig"), "UTF-16": as_csv(rows,
                                                                                    delimiter="\t").encode("utf-16"),
            "title": ("sep=,\rMy baseline\r\r" + as_csv(rows + [[""] * 11], lineterminator="\r")).encode(),
            "columns": as_csv([["note"] + row[::-1] for row in rows], quoting=csv.QUOTE_ALL).encode(),
            "no apostrophes": as_csv([[cell.lstrip("'") for cell in row]
                                      for row in rows]).encode(), "gzip": gzip.compress(as_csv(rows).encode())
    }.items():
        (tmp_path / "base.csv").write_bytes(content)
        assert "+0.00%" in gate(perfreel, odd_names)


def test_a_number_with_two_readings_needs_another_to_settle_it(perfreel, tmp_path, workload):
    header = "format;weight;function;program;self\n"
    for mark, other in ".,", ",.":
        rows = header + f"1;calls;work;detours;5{mark}000\n1;calls;f;p;1{other}250{other}000\n"
        (tmp_path / "base.csv").write_text(rows)
        assert f'line 2: self is "5{mark}000"' in gate(perfreel, workload("detours"), status=1)
        (tmp_path / "base.csv").write_text(rows.replace(other, mark))
        assert re.search(r"1,255,000 .* the whole", gate(perfreel, workload("detours"), status=3))


def test_lost_trace_is_no_improvement(perfreel, workload):
    baseline(perfreel, workload("detours"))
    report = gate(perfreel, workload("detours-overflow"), "--max-regression=1000", status=3)
    assert "(overflow), which could hide growth" in report
    assert "Nothing grew" not in report


def test_few_lost_samples_do_not_matter(perfreel, tmp_path):
    samples = "".join(f"a 7 1.{i:06}: 5000 cycles: 1130 f (/a)\n" for i in range(1, 1000))
    (tmp_path / "text").write_text(samples)
    perfreel("text", "-obase.csv")
    (tmp_path / "text").write_text(samples + "a 7 1.500000: PERF_RECORD_LOST lost 1\n")
    gate(perfreel, "text", "--max-regression=2")
    assert "1 lost sample, which could hide" in gate(perfreel, "text", "--max-regression=0.5", status=3)


def test_nothing_passes_for_want_of_counts(perfreel, workload):
    baseline(perfreel, workload("detours"))
    assert "with --quick" in gate(perfreel, workload("detours"), "--quick", status=2)


def sampled(tmp_path, event, program="/a"):
    (tmp_path / "text").write_text(f"a 7 1.000001: 5000 {event}: 1130 f ({program})\n")
    return "text"


def test_events_are_not_mixed_up(perfreel, tmp_path):
    perfreel(sampled(tmp_path, "cycles"), "-obase.csv")
    assert "+0.00%" in gate(perfreel, "text")
    assert "is of cycles" in gate(perfreel, sampled(tmp_path, "cpu-clock"), status=2)
    perfreel("text", "-obase.csv")
    assert "is of a clock" in gate(perfreel, sampled(tmp_path, "cycles"), status=2)
    (tmp_path / "base.csv").write_text("format,weight,function,program,self\n1,period,f,a,5000\n")
    assert "names no event" in gate(perfreel, "text")


def test_generated_code_is_the_same_under_any_pid(perfreel, tmp_path):
    perfreel(sampled(tmp_path, "cycles", "/tmp/perf-7.map"), "-obase.csv")
    for program, kinds in ("/tmp/perf-812.map", []), ("/tmp/other", ["moved"]):
        comparison = perfreel.summary(sampled(tmp_path, "cycles", program), "--baseline=base.csv")["comparison"]
        assert [change["kind"] for change in comparison["changes"]] == kinds


def test_format_1_stays_readable(perfreel, tmp_path, workload):
    (tmp_path / "base.csv").write_text(FORMAT_1)
    report = gate(perfreel, workload("detours"), status=3)
    before = {name: count for count, name in re.findall(r"^ +([\d,]+) +[\d,]+ +\+\S+%  (.*)", report, re.M)}
    assert before == {"the whole": "1,910", "work (detours)": "1,000", "[unnamed functions] (libgcc_s.so.1)": "500"}


def test_refusals(perfreel, tmp_path, workload):
    header = "format,weight,function,program,self\n"
    for content, message in [("", "no header"), (header, "no rows"), ("format,weight,function,program\n", '"self"'),
                             (header + "2,time,f,p,1\n", 'line 2: format is "2"'),
                             (header + "1,time,f,p,1\n1,calls,g,p,1\n", 'line 3: weight is "calls"'),
                             (header + "1,time,f,p,1.5\n", "a whole number"),
                             (header + "1,time,f,p," + "9" * 30, "a whole number"),
                             (header + "1,time,f(a,b),p,1\n", "6 cells"), (header + '1,time,"f', "never closed"),
                             ("PK\3\4\0", "not text")]:
        (tmp_path / "base.csv").write_text(content)
        assert message in gate(perfreel, workload("fibers"), status=1)
    baseline(perfreel, workload("fibers"))
    assert "is in instructions" in gate(perfreel, workload("fibers"), "--weight=time", status=2)
    assert "is an input" in gate(perfreel, workload("fibers"), "-obase.csv", status=2)
