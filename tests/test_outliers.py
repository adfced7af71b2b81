"""The output outliers, on a server with planted causes."""
import collections
import re

import pytest

from support import TESTS, require, run
from support.answers import rows_of
from support.simulated import PTSIM, simulate

SOURCE = TESTS / "programs/server.c"
LEADS = {"rehash": "rehash", "sort": "sort_recent", "sleep": "usleep"}

Cause = collections.namedtuple("Cause", "percent name line text")


def make_server(folder, *planted):
    require("cc")
    run("cc", "-O2", "-g", SOURCE, "-o", folder / "server")
    simulate(folder, "server", ["./server", *planted])


@pytest.fixture
def server(once):
    return lambda *planted: once(make_server, *planted) / "server.data"


def causes_of(report):
    found = re.findall(r"^ ?\d+\. +(\d+)%  (\S+)(.*)\n((?: {10}.*\n)*)", report, re.MULTILINE)
    return [Cause(int(percent), name, int((re.findall(r"at server.c:(\d+)", place) or [0])[0]), text)
            for percent, name, place, text in found]


def line_of(planted):
    return next(number for number, line in enumerate(SOURCE.read_text().splitlines(), 1) if f": {planted} */" in line)


@pytest.mark.parametrize("planted", [["rehash"], ["sort"], ["sleep"], ["rehash", "sort"], ["sleep", "sort"]])
@pytest.mark.parametrize("options", [["--function=handle"], []])
def test_planted_causes_come_first_with_line_and_share(perfreel, server, planted, options):
    recording = server(*planted)
    rows = rows_of(perfreel(recording, "--inline", "-ocsv:-").stdout)
    totals = {name: row["total"] for (name, _), row in rows.items()}
    whole = sum(totals[LEADS[name]] for name in planted)
    causes = causes_of(perfreel(recording, *options, "-ooutliers:-").stdout)[:len(planted)]
    assert {(cause.name, cause.line) for cause in causes} == {(LEADS[name], line_of(name)) for name in planted}
    for cause in causes:
        assert cause.percent == pytest.approx(100 * totals[cause.name] / whole, rel=0.1)
        kind = "waiting" if cause.name == "usleep" else "more instructions"
        assert int(re.search(rf"{kind} (\d+)%", cause.text)[1]) > 60


@pytest.mark.parametrize("options", [["--function=handle"], []])
def test_nothing_stands_out(perfreel, server, options):
    report = perfreel(server(), *options, "-ooutliers:-").stdout
    assert "Nothing stands out" in report and not causes_of(report)


def test_more_calls_are_put_down_to_the_caller(perfreel, server):
    cause = causes_of(perfreel(server("scan"), "--function=handle", "-ooutliers:-").stdout)[0]
    assert cause.name == "look_up" and "it calls hash 3,000 times, usually 2" in cause.text


def test_small_causes_are_summed_up_unless_all_are_asked_for(perfreel, server):
    options = [server("sleep", "retry", "log"), "--function=handle*", "-ooutliers:-"]
    report = perfreel(*options).stdout
    assert [cause.name for cause in causes_of(report)] == ["usleep"] and "<1%  smaller causes" in report
    assert "Nothing stands out in " in report and "handle_amd" not in report
    assert re.search(r" 2\.  <1%  parse ", perfreel(*options, "-v").stdout)


def test_ranking_goes_on_past_a_function_without_a_cause(perfreel, server):
    report = perfreel(server("sleep", "retry", "log"), "-ooutliers:-").stdout
    assert report.splitlines()[3].endswith("log_request") and causes_of(report)[0].name == "usleep"
    assert "The longest is a first call, and is slow in rehash" in report


def test_hiding_keeps_the_line_and_the_kind_of_time(perfreel, server):
    cause, = causes_of(perfreel(server("sleep"), "--function=handle", "--hide=!server", "-ooutliers:-").stdout)
    assert (cause.name, cause.line) == ("[syscall],", line_of("sleep"))
    assert "more instructions 0%, slower ones 0%" in cause.text
    report = perfreel(server("rehash"), "--function=handle", "--hide=insert", "-ooutliers:-").stdout
    assert causes_of(report)[0][1:3] == ("rehash", line_of("insert")) and "insert" not in report


def test_gap_is_no_cause(perfreel, server):
    run(PTSIM / "ptsim", "replay", "--overflow-every=200000", "-o", perfreel.folder / "perf.data",
        server().with_suffix(".run"))
    report = perfreel("--function=handle", "-v", "-ooutliers:-").stdout
    assert "with a gap in the trace" in report and "[gap]" not in report


def test_each_listed_time_cuts_its_call_out(perfreel, server):
    recording = server("rehash", "sort")
    report = perfreel(recording, "--function=handle", "--slowest=2", "-ooutliers:-").stdout
    listed = re.findall(r" 4000 +(\d) .* (--time=\S+)$", report, re.MULTILINE)
    assert [cause for cause, _ in listed] == ["1", "1", "2"]
    for cause, window in listed:
        stacks = perfreel.folded(recording, window, "--inline")
        lead = causes_of(report)[int(cause) - 1].name
        assert sum(weight for stack, weight in stacks.items() if lead in stack) > 0.9 * sum(stacks.values())


def test_histogram_has_every_call(perfreel, server):
    report = perfreel(server("sleep"), "--function=handle", "-ooutliers:-").stdout
    assert sum(int(count.replace(",", "")) for count in re.findall(r"s +([\d,]+)  #", report)) == 6000


def test_other_outputs_and_jobs_play_no_part(perfreel, tmp_path, server):
    recording = server("rehash", "sort")
    alone = perfreel(recording, "--function=handle", "-j1", "-ooutliers:-").stdout
    assert perfreel.folded(recording, "--function=handle", "-j3", "-ooutliers:o", "-ot.pftrace") == perfreel.folded(
        recording, "--function=handle")
    assert (tmp_path / "o").read_text() == alone


def test_what_shows_no_calls_is_refused(perfreel, tmp_path, server):
    assert "leave out --quick" in perfreel(server(), "--quick", "-ooutliers:-", status=2).stderr
    (tmp_path / "perf.data").write_text("app 7/7 10.000000: 100 cycles:\n\t1000 main+0x1 (/opt/app)\n\n")
    assert "samples show no calls" in perfreel("-ooutliers:-", status=1).stderr


def test_last_calls_lead_to_the_abort(perfreel, server):
    def calls(*options):
        lines = perfreel(server("abort"), *options, "-ocalls:-").stdout.splitlines()[1:]
        return [line for line in lines if re.search(r"[{;]( /\* tail-called \*/)?$", line)]

    last = calls("--last=200")
    assert 200 <= len(last) <= 203 and [line[33:] for line in last] == [line[33:] for line in calls()[-len(last):]]
    assert any("abort()" in line for line in last[-20:]) and any("abort()" in line for line in calls("--time=-20us,"))
