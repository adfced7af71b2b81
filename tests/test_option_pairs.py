"""Options and outputs where they meet: what does not fit together is said."""
import re

import pytest

from support.lines import make_traced
from support.sampled import Recording


@pytest.fixture
def runs(tmp_path):
    """Samples as text: `work` takes three times as long in "slow" as in "fast"."""
    for name, count in [("fast", 300), ("slow", 900)]:
        leaves = ["setup"] * 100 + ["work"] * count
        (tmp_path / name).write_text("".join(
            f"app 7 [000] 1.{index:03}000: 1000000 cpu-clock:\n\t1130 {leaf} (/app)\n\t1230 main (/app)\n\n"
            for index, leaf in enumerate(leaves)))


def gate(perfreel, baseline, *options, status):
    return perfreel("slow", f"--baseline={baseline}", "--max-regression=10", "-osummary.json", *options,
                    status=status).stderr


@pytest.mark.parametrize("option", ["--time=+0,+50ms", "--function=setup", "--hide=work", "--comm=app", "--cpu=0"])
def test_baseline_of_another_selection(perfreel, runs, option):
    flag = option.split("=")[0]
    perfreel("fast", "-owhole.pprof", "-owhole.csv")
    perfreel("fast", option, "-opart.pprof", "-opart.csv")
    assert f"made without {flag}" in gate(perfreel, "whole.pprof", option, status=2)
    assert f"does not say that it was made with {flag}" in gate(perfreel, "whole.csv", option, status=None)
    for part in ["part.pprof", "part.csv"]:
        assert f"made with {flag}" in gate(perfreel, part, status=2)
        assert "made with" not in perfreel("fast", f"--baseline={part}", option).stderr


def test_baseline_hides_the_same_in_any_order(perfreel, runs):
    perfreel("fast", "--hide=main", "--hide=setup", "--hide=!*", "-obase.pprof", "-obase.csv")
    for baseline in ["base.pprof", "base.csv"]:
        gate(perfreel, baseline, "--hide=!*", "--hide=setup", "--hide=main", status=3)
        assert "this run with --hide=work" in gate(perfreel, baseline, "--hide=work", status=2)


def test_baseline_row_without_a_function(perfreel, tmp_path, runs):
    (tmp_path / "base.csv").write_text("format,weight,function,program,self\n1,period,,app,5\n")
    assert 'line 2: function is ""' in gate(perfreel, "base.csv", status=1)


def test_split_names_the_input_that_fails_a_gate(perfreel, runs):
    said = perfreel("-q", "--split", "fast", "slow", "--baseline=fast", "--max-regression=10", "-o%i.md", status=3)
    assert "gate failed: slow: " in said.stderr and "gate failed: fast" not in said.stderr


def test_sort_without_a_table(perfreel, runs):
    assert "--sort has no effect" in perfreel("fast", "--sort=total", "-olines:-").stderr
    assert "--sort has no effect" in perfreel("slow", "--sort=total", "--baseline=fast", "-ot.md").stderr
    assert "no effect" not in perfreel("fast", "--sort=total", "-olines:-", "-ot.csv").stderr


def test_hide_without_frames(perfreel, workload):
    options = workload("fibers"), "--hide=work", "-operfdata:samples"
    assert "--hide has no effect" in perfreel(*options).stderr
    assert "no effect" not in perfreel(*options, "-ot.folded").stderr


def test_an_inlined_function_keeps_its_weight_when_all_else_is_hidden(perfreel, once):
    trace = once(make_traced, "hashing.c", "gcc", "-O2", "-gdwarf-5") / "prog.data"
    options = trace, "--weight=instructions", "--inline", "--hide=!mix"
    stacks = perfreel.folded(*options, "--group-by=none")
    assert stacks["mix"]
    totals = re.search(r"(?m)^(?:summary|totals): (\d+)", perfreel(*options, "-ocallgrind:-").stdout)
    assert int(totals[1]) == sum(stacks.values())


def test_name_of_a_perf_data_file_suggests_perfdata(perfreel):
    assert "did you mean perfdata:x.data?" in perfreel("-ox.data", status=2).stderr


def test_annotate_sends_waits_to_lines(perfreel, tmp_path):
    recording = Recording()
    recording.add(1000000, 0x1000)
    recording.wait(2000000, 9000000)
    recording.add(10000000, 0x1000)
    recording.write(tmp_path / "perf.data")
    assert "-o lines:-" in perfreel("--weight=off-cpu", "-oannotate:-", status=1).stderr


def test_names_cannot_turn_a_line_around(perfreel, tmp_path):
    (tmp_path / "text").write_text("a 7 1.000001: 5000 cpu-clock: 1130 f\u202eg\u2028h (/a)\n", encoding="utf-8")
    assert r"f\xe2\x80\xaeg\xe2\x80\xa8h" in perfreel("text", "-omarkdown:-").stdout
