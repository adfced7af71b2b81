"""Comparisons of traces: what only moved, what grew and why, the reports, and stored baselines."""
import csv
import gzip
import json
import re
import xml.etree.ElementTree

import pytest

from support import TESTDATA, TESTS, require, run, sched
from support.sched import MS, PID
from support.simulated import PTSIM, require_simulator

NO_AVX = {"GLIBC_TUNABLES": "glibc.cpu.hwcaps=-AVX_Fast_Unaligned_Load,-AVX2,-AVX,-ERMS"}

# The compiler's options, the program's name, and its environment.
BUILDS = {
    "plain": ([], "bench", {}),
    "renamed": (["-Dchecksum=digest", "-Dlookup=find", "-Dvalidate=check"], "bench", {}),
    "inlined": (["-DMIX_ATTRIBUTE=always_inline"], "bench", {}),
    "variant": ([], "bench", NO_AVX),
    "other-program": ([], "benchmark-2", {}),
    "clone": ([], "bench", {}),
    "more-calls": (["-DLOOKUPS=10"], "bench", {}),
    "dearer": (["-DCHECKSUM_ROUNDS=360"], "bench", {}),
    "traded": (["-DCHECKSUM_ROUNDS=400", "-DRENDER_ROUNDS=200"], "bench", {}),
    "traded-for-gone": (["-DCHECKSUM_ROUNDS=600", "-DNO_RENDER"], "bench", {}),
    "renamed-and-dearer": (["-Dchecksum=digest", "-DCHECKSUM_ROUNDS=360"], "bench", {}),
}


def make_trace(folder, build):
    require_simulator()
    options, name, environment = BUILDS[build]
    run("cc", "-O2", "-fno-ipa-icf", *options, TESTS / "compare/records.c", "-o", folder / name)
    if build == "clone":
        run("objcopy", "--redefine-sym=checksum=checksum.llvm.1234567890", folder / name)
    settings = [f"{key}={value}" for key, value in environment.items()]
    run("env", *settings, PTSIM / "ptsim", "run", "run", folder / name, cwd=folder)
    run(PTSIM / "ptsim", "replay", "-o", "pt.data", "run", cwd=folder)


@pytest.fixture
def trace(once):
    return lambda build: once(make_trace, build) / "pt.data"


@pytest.fixture(params=["recording", "pprof", "csv"])
def baseline(request, perfreel, trace):
    """baseline(build) is that build's trace in one of the three forms."""
    def stored(build="plain"):
        if request.param == "recording":
            return trace(build)
        perfreel(trace(build), "--weight=instructions", f"-obase.{request.param}")
        return f"base.{request.param}"
    stored.has_stacks = request.param != "csv"
    return stored


def compare(perfreel, recording, baseline, *options, status=0):
    """Returns the summary's comparison with its changes by name, and what was printed."""
    done = perfreel(recording, "--baseline", baseline, "--max-regression=2", "-osummary:-", *options, status=status)
    comparison = json.loads(done.stdout)["comparison"]
    assert comparison["verdict"] == ("fail" if status else "pass")
    return comparison | {"changes": {change["function"]: change for change in comparison["changes"]}}, done.stderr


def failing(comparison):
    return {name for name, change in comparison["changes"].items() if change["fails"]}


# What only moved


@pytest.mark.parametrize("build, moved", [("renamed", "digest find check"), ("inlined", "mix parse"),
                                          ("variant", "__mem.*sse.*"), ("other-program", "checksum lookup"),
                                          ("clone", "checksum.llvm.1234567890")])
def test_innocent_changes_pass(perfreel, trace, baseline, build, moved):
    comparison, _ = compare(perfreel, trace(build), baseline())
    for pattern in moved.split():
        kinds = {change["kind"] for name, change in comparison["changes"].items() if re.fullmatch(pattern, name)}
        assert kinds == {"moved"}, pattern


def test_outlining_counts_only_towards_the_whole(perfreel, trace, baseline):
    comparison, _ = compare(perfreel, trace("plain"), baseline("inlined"), "--max-regression=5")
    assert comparison["changes"]["mix"]["reason"] == "split from parse"
    comparison, _ = compare(perfreel, trace("plain"), baseline("inlined"), "--max-regression=0.5", status=3)
    assert not failing(comparison)


@pytest.mark.parametrize("build", ["traded", "traded-for-gone"])
def test_an_unrelated_gain_is_no_excuse(perfreel, trace, baseline, build):
    comparison, _ = compare(perfreel, trace(build), baseline(), status=3)
    assert abs(comparison["percent"]) < 2
    assert failing(comparison) == {"checksum"}
    assert comparison["changes"]["render"]["kind"] == ("shrank" if build == "traded" else "gone")
    compare(perfreel, trace(build), baseline(), "--gate=whole")


def test_a_rename_is_no_excuse(perfreel, trace, baseline):
    comparison, _ = compare(perfreel, trace("renamed-and-dearer"), baseline(), status=3)
    assert failing(comparison) == {"digest"}
    assert comparison["changes"]["digest"]["reason"].endswith("; was checksum")


def edited_table(perfreel, recording, pattern, edit):
    """The recording's table, with the changes that edit(row) returns for the one function that matches."""
    rows = list(csv.DictReader(perfreel(recording, "--weight=instructions", "-ocsv:-").stdout.splitlines()))
    row, = (row for row in rows if re.fullmatch(pattern, row["function"]) and int(row["self"]) > 10000)
    row |= edit(row)
    with open(perfreel.folder / "edited.csv", "w") as file:
        writer = csv.DictWriter(file, list(row))
        writer.writeheader()
        writer.writerows(rows)
    return "edited.csv"


@pytest.mark.parametrize("pattern, old_name, cheaper, fewer, status", [
    ("__mem.*", None, 10, 0, 0), ("__mem.*", None, 20, 0, 3), ("__mem.*", None, 0, 8, 3),
    ("lookup", "lookup.part.0", 10, 0, 0), ("lookup", "lookup.llvm.1", 10, 0, 3), ("lookup", "an_alias", 0, 0, 0)])
def test_a_few_instructions_a_call_can_be_chance(perfreel, trace, pattern, old_name, cheaper, fewer, status):
    def edit(row):
        calls = int(row["calls"]) - fewer
        weight = round((int(row["self"]) / int(row["calls"]) - cheaper) * calls)
        return {"function": old_name or row["function"], "calls": calls, "self": weight,
                "total": int(row["total"]) - int(row["self"]) + weight}
    compare(perfreel, trace("plain"), edited_table(perfreel, trace("plain"), pattern, edit), status=status)


# Why


def test_a_path_has_plain_names_and_no_loops(perfreel, tmp_path):
    stack = "start main run(int) odd(int) even(int) odd(int) even(int) odd(int) ns::leaf<int>(char)"
    frames = "".join(f"\t1000 {name} (/a)\n" for name in reversed(stack.split()))
    for file, count in ("before", 100), ("after", 200):
        (tmp_path / file).write_text("".join(f"a 7 1.{i:06}: 1 page-faults:\n{frames}\n" for i in range(count)))
    assert "ns::leaf grew by 100.0%, in main > run > odd > ns::leaf\n" in perfreel("after", "--baseline=before").stdout


def test_more_calls_are_traced_to_their_site(perfreel, trace, baseline):
    comparison, report = compare(perfreel, trace("more-calls"), baseline(), "-q", status=3)
    reason = f"{'validate calls lookup' if baseline.has_stacks else 'lookup is called'} 2,000 times, was 200"
    assert reason in report.splitlines()[1]
    assert "main > validate > lookup" in report.splitlines()[1]
    assert comparison["changes"]["hash"]["reason"] == reason
    assert comparison["changes"]["hash"]["path"][-3:] == ["main", "validate", "lookup"]


def test_dearer_calls_are_told_apart(perfreel, trace, baseline):
    change = compare(perfreel, trace("dearer"), baseline(), status=3)[0]["changes"]["checksum"]
    assert (change["cause"], change["calls_before"], change["calls_after"]) == ("call_cost", 200, 200)
    now, before = re.fullmatch(r"each call of checksum costs (\S+), was (\S+) \(200 calls\)", change["reason"]).groups()
    assert (now, before) == (f"{change['after'] // 200:,}", f"{change['before'] // 200:,}")


# Waits


def waiting(folder, name, fetch=400, idle=400, preempted=20):
    recording, now = sched.Recording("cpu-clock", "context-switches"), 1000 * MS
    recording.records.append(recording.comm("app", PID, now))
    for stack, length in ("main serve nap", fetch), ("main work", idle), ("main serve", preempted):
        recording.run(now, now + 50 * MS, "main serve work")
        recording.add_sample("context-switches", now + 50 * MS - 100, stack)
        recording.wait(now + 50 * MS, now + (50 + length) * MS, is_preempted=stack == "main serve")
        now += (50 + length) * MS
    recording.run(now, now + 5 * MS, "main serve work")
    recording.exit(now + 5 * MS)
    recording.write(folder)
    return (folder / "perf.data").rename(folder / name)


def test_a_hidden_wait_is_no_noisier(perfreel, tmp_path):
    options = f"--binary=perf-{PID}.map", "--weight=wall", "--hide=[[]off-cpu]"
    longer = waiting(tmp_path, "longer", fetch=800)
    comparison, _ = compare(perfreel, longer, waiting(tmp_path, "before"), *options, status=3)
    assert failing(comparison) == {"nap"}


@pytest.mark.parametrize("weight", ["wall", "off-cpu"])
def test_a_wait_is_judged_by_who_waits(perfreel, tmp_path, weight):
    names = f"--binary=perf-{PID}.map"
    perfreel(waiting(tmp_path, "before"), names, f"--weight={weight}", "-obase.pprof")
    traded = waiting(tmp_path, "traded", fetch=600, idle=200)
    comparison, report = compare(perfreel, traded, "base.pprof", names, status=3)
    assert (comparison["percent"], failing(comparison)) == (0, {"nap [off-cpu]"})
    assert "in main > serve > nap\n" in report

    busy = waiting(tmp_path, "busy", preempted=900)
    assert "Waiting for a CPU accounts for" in compare(perfreel, busy, "base.pprof", names)[1]
    compare(perfreel, busy, "base.pprof", names, "--gate=whole", status=3)


# Reports


def test_without_a_gate_it_only_compares(perfreel, trace):
    options = trace("traded"), "--baseline", trace("plain"), "--weight=instructions"
    rows = re.findall(r"^ *[\d,]+ +[\d,]+ +([-+][\d,]+) +\S+ +(\w+) +(\w+)", perfreel(*options).stdout, re.M)
    assert {(kind, name) for _, kind, name in rows[:2]} == {("grew", "checksum"), ("shrank", "render")}
    sizes = [abs(int(size.replace(",", ""))) for size, _, _ in rows]
    assert sizes == sorted(sizes, reverse=True)
    assert perfreel.summary(*options)["comparison"]["verdict"] == "none"
    assert "needs --baseline" in perfreel(trace("plain"), "-odiff:-", status=2).stderr


def test_a_report_is_not_taken_for_a_recording(perfreel, trace):
    for _ in range(2):
        perfreel(trace("traded"), "--baseline", trace("plain"), "-odiff:diff.txt", "-oreport.md", "-oflame.svg")


def test_the_same_at_any_number_of_jobs(perfreel, trace):
    for output in "diff", "markdown", "flamegraph", "pprof":
        texts = {perfreel(trace("renamed"), trace("more-calls"), "--baseline", trace("plain"), f"-j{jobs}",
                          f"-o{output}:-").stdout for jobs in (1, 3)}
        assert len(texts) == 1


def test_markdown_has_the_verdict_first(perfreel, trace):
    options = "--baseline", trace("plain"), "--max-regression=2", "-omarkdown:-"
    lines = perfreel(trace("more-calls"), *options, status=3).stdout.splitlines()
    assert re.match("### . Failed: ", lines[0])
    assert "`validate` calls `lookup` 2,000 times, was 200" in lines[2]
    assert len(lines) < 30
    assert re.match("### . Passed: ", perfreel(trace("plain"), *options).stdout)
    assert "| `checksum` | `bench` |" in perfreel(trace("plain"), "-omarkdown:-").stdout


def test_names_stay_text_in_markdown(perfreel, tmp_path):
    require("cmark-gfm")
    names = ["a|b", "`tick`", "x``y", "<img src=x>", "[a](b)", "@octocat", "**bold**", "back\\|slash"]
    for file, count in ("before", 100), ("after", 300):
        (tmp_path / file).write_text("".join(f"a 7 1.{i:06}: 1 page-faults: 1130 {name} (/a|b)\n"
                                             for i, name in enumerate(names * count)))
    for options in [], ["--baseline=before"]:
        page = run("cmark-gfm", "-e", "table", "--unsafe", input=perfreel("after", *options, "-omarkdown:-").stdout)
        rows = xml.etree.ElementTree.fromstring(f"<p>{page}</p>").findall("table/tbody/tr")
        assert {row[0][0].text.replace("\\ |", "\\|") for row in rows} == set(names)
        assert all(row[0][0].tag == "code" and len(row) in (5, 6) and row[-1] is not None for row in rows)


def test_flame_graph_shows_growth_and_what_is_gone(perfreel, trace, baseline):
    svg = perfreel(trace("traded-for-gone"), "--baseline", baseline(), "--weight=instructions", "-oflamegraph:-").stdout
    frames = xml.etree.ElementTree.fromstring(svg).find("{*}g[@id='frames']")
    colours = {frame[0].text.split()[0]: frame[1].get("fill") for frame in frames}
    assert colours["checksum"].startswith("hsl(4,")
    assert colours["render"].startswith("hsl(212,") and "[gone]" in colours
    assert colours["lookup"] == "#e2e2e2"


# Stored baselines


def test_pprof_format_1_stays_readable(perfreel):
    """Users have stored this format, so the file is never made again."""
    folder = TESTDATA / "baseline"
    comparison = perfreel.summary(folder / "now.txt", "--baseline", folder / "format-1.pprof")["comparison"]
    assert (comparison["runs_before"], comparison["before"], comparison["after"]) == (3, 60, 80)
    assert [(change["function"], change["program"], change["before"], change["after"], change["path"])
            for change in comparison["changes"]] == [("lookup", "bench", 20, 40, ["main", "validate", "lookup"])]


def test_a_pprof_baseline_may_be_compressed(perfreel, trace):
    perfreel(trace("plain"), "--weight=calls", "-obase.pb.gz")
    assert compare(perfreel, trace("plain"), "base.pb.gz")[0]["changes"] == {}


def test_damaged_baselines_are_refused(perfreel, tmp_path, trace, workload):
    perfreel(trace("plain"), "--weight=instructions", "-ogood.pprof")
    good = (tmp_path / "good.pprof").read_bytes()
    envelope = good.rindex(b"\xc2\xb5\x03")
    newer = good[:envelope] + good[envelope:].replace(b"\x08\x01", b"\x08\x02", 1)
    for content, message in [(good[:-1], "cut short"), (good[:len(good) // 2], "cut short"),
                             (good[:envelope], "lacks what a comparison needs"), (good + good, "end to end"),
                             (good[:-40] + bytes([good[-40] ^ 1]) + good[-39:], "damaged"),
                             (gzip.compress(good)[:-30], "cut short"), (newer, "format 2"),
                             (trace("plain").read_bytes()[:-5000], "damaged")]:
        (tmp_path / "bad").write_bytes(content)
        assert message in perfreel(trace("plain"), "--baseline=bad", status=1).stderr

    perfreel(workload("detours-overflow"), "--weight=instructions", "-olossy.pprof")
    options = workload("detours"), "--baseline=lossy.pprof"
    assert "(overflow)" in perfreel(*options, "--max-regression=2", status=1).stderr
    assert "incomplete_baseline" in perfreel.warning_codes(*options)


def test_baselines_of_another_kind_are_refused(perfreel, tmp_path, trace):
    (tmp_path / "clock").write_text("a 7 1.000001: 5000 cpu-clock: 1130 f (/a)\n")
    (tmp_path / "cycles").write_text("a 7 1.000001: 5000 cycles: 1130 f (/a)\n")
    perfreel(trace("plain"), "-otime.pprof")
    perfreel(trace("plain"), "--weight=calls", "--function=main", "-ocalls.pprof")
    for arguments, message in [(["clock", "--baseline=cycles"], "is of cycles, and this run of cpu-clock"),
                               (["clock", "--baseline=clock", "--baseline=cycles"], "is of cpu-clock, and cycles of"),
                               (["clock", "--baseline=time.pprof"], "is of a trace"),
                               ([trace("plain"), "--baseline=time.pprof", "--function=main"], "without --function"),
                               ([trace("plain"), "--baseline=calls.pprof"], "made with --function"),
                               ([trace("plain"), "--baseline=time.pprof", "--baseline=calls.pprof"], "is in time")]:
        assert message in perfreel(*arguments, status=2).stderr
