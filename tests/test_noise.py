"""The gate on samples: how often it fails by chance, and how often it catches a real change. All runs are seeded."""
import json
import math
import random
import re

import pytest

# Shares of the time, by stack.
PROFILE = {"main;hash": 1 / 3, "main;parse": 0.2, "main;parse;copy": 0.1, "main;sort": 0.08, "main;sort;compare": 0.06}
PROFILE |= {f"main;print;field{i}": 0.011 for i in range(20)}
TRIALS = 20


def write_run(path, seed, changes={}, machine=1.0, profile=PROFILE, samples=2000, machine_noise=0.08):
    """Besides sampling, the machine's pace varies from run to run, and each function's by 2% more."""
    chance = random.Random(seed)
    machine *= chance.lognormvariate(0, machine_noise)
    lines = []
    for stack, share in profile.items():
        mean = samples * share * machine * chance.lognormvariate(0, 0.02)
        mean *= math.prod(factor for name, factor in changes.items() if name in stack.split(";"))
        frames = "".join(f"\t1000 {name} (/bench)\n" for name in reversed(stack.split(";")))
        lines += [frames] * max(0, round(chance.gauss(mean, math.sqrt(mean))))
    path.write_text("".join(f"bench {seed + 1} {seed + 1 + i / 1e4:.6f}: 100000 cpu-clock:\n{frames}\n"
                            for i, frames in enumerate(lines)))
    return path


def make_baseline(perfreel, count, name="base.pprof", first_seed=1000, **options):
    perfreel(*(write_run(perfreel.folder / f"base{i}", first_seed + i, **options) for i in range(count)), "-o", name)
    return name


def judge(perfreel, baseline, *runs_and_options):
    done = perfreel(*runs_and_options, "--baseline", baseline, "--max-regression=10", "-osummary:-", status=None)
    summary = json.loads(done.stdout)
    comparison = summary["comparison"]
    assert done.returncode == {"pass": 0, "fail": 3}[comparison["verdict"]]
    comparison["failing"] = [change["function"] for change in comparison["changes"] if change["fails"]]
    comparison["warnings"] = {warning["code"]: warning["message"] for warning in summary["warnings"]}
    return comparison


def trials(perfreel, baseline_runs, name="base.pprof", **options):
    """The baseline is made anew on the way, so that no rate rests on one lucky baseline."""
    for trial in range(TRIALS):
        if trial % baseline_runs == 0:
            make_baseline(perfreel, baseline_runs, name, 1000 + 10 * trial)
        yield judge(perfreel, name, write_run(perfreel.folder / "now", trial, **options))


@pytest.mark.parametrize("baseline_runs, name", [(5, "base.pprof"), (1, "base.pprof"), (5, "base.csv")])
def test_false_alarms(perfreel, baseline_runs, name):
    assert sum(trial["verdict"] == "fail" for trial in trials(perfreel, baseline_runs, name)) <= 1


@pytest.mark.parametrize("baseline_runs, name, least",
                         [(5, "base.pprof", 18), (1, "base.pprof", 10), (5, "base.csv", 18)])
def test_a_planted_change_is_caught(perfreel, baseline_runs, name, least):
    planted = trials(perfreel, baseline_runs, name, changes={"hash": 1.4})
    assert sum(trial["failing"] == ["hash"] for trial in planted) >= least


@pytest.mark.parametrize("machine", [0.75, 1.3])
def test_another_machine_neither_fakes_nor_hides(perfreel, machine):
    assert sum(trial["verdict"] == "fail" for trial in trials(perfreel, 5, machine=machine)) <= 1
    planted = trials(perfreel, 5, machine=machine, changes={"hash": 1.4})
    assert sum(trial["failing"] == ["hash"] for trial in planted) >= 17


@pytest.mark.parametrize("machine", [1.0, 0.7])
def test_a_finding_says_when_it_allows_for_the_machine(perfreel, tmp_path, machine):
    baseline = make_baseline(perfreel, 5, samples=20000, machine_noise=0)
    now = write_run(tmp_path / "now", 1, {"hash": 1.6}, machine, samples=20000, machine_noise=0)
    report = perfreel(now, "--baseline", baseline, "-omarkdown:-").stdout
    assert ("after allowing for the machine" in re.search("`hash` grew by .*", report)[0]) == (machine != 1)


def test_a_gain_elsewhere_does_not_hide_it(perfreel):
    planted = trials(perfreel, 5, changes={"hash": 1.4, "parse": 0.55})
    assert sum(trial["failing"] == ["hash"] for trial in planted) >= 17


@pytest.mark.parametrize("old, new, reasons", [
    ("main;hash", "main;digest", {"digest": "was hash"}),
    ("main;hash", "main", {"main": "has inlined hash"}),
    ("hash", "main", {"main": "has inlined hash"}),  # frame pointers skip the caller of a leaf
    ("main", "hash", {"hash": "split from main"})])
def test_samples_that_only_moved(perfreel, tmp_path, old, new, reasons):
    before, after = ({f"start;{moved if stack == 'main;hash' else stack}": share for stack, share in PROFILE.items()}
                     for moved in (old, new))
    now = write_run(tmp_path / "now", 1, profile=after)
    comparison = judge(perfreel, make_baseline(perfreel, 5, profile=before), now)
    assert comparison["verdict"] == "pass"
    assert reasons.items() <= {change["function"]: change["reason"] for change in comparison["changes"]}.items()


def test_growth_of_everything(perfreel, tmp_path):
    baseline = make_baseline(perfreel, 5, machine_noise=0.01)
    slower = write_run(tmp_path / "now", 1, machine=1.35, machine_noise=0)
    assert "slower_machine" in judge(perfreel, baseline, slower)["warnings"]
    assert judge(perfreel, baseline, slower, "--gate=whole")["verdict"] == "fail"
    doubled = judge(perfreel, baseline, write_run(tmp_path / "now", 1, machine=2.2, machine_noise=0))
    assert (doubled["verdict"], doubled["failing"]) == ("fail", [])


def test_a_lone_function_is_not_taken_for_the_machine(perfreel, tmp_path):
    profile = {"main;hash": 1}
    baseline = make_baseline(perfreel, 5, profile=profile, machine_noise=0.01)
    now = write_run(tmp_path / "now", 1, {"hash": 1.4}, profile=profile, machine_noise=0)
    assert judge(perfreel, baseline, now)["failing"] == ["hash"]


def test_growth_spread_over_small_callees(perfreel, tmp_path):
    profile = {stack: share for stack, share in PROFILE.items() if "field" not in stack}
    profile |= {f"main;print;field{i}": 0.002 for i in range(110)}
    baseline = make_baseline(perfreel, 5, profile=profile, samples=4000)
    now = write_run(tmp_path / "now", 1, {"print": 1.7}, profile=profile, samples=4000)
    comparison = judge(perfreel, baseline, now)
    assert [(change["function"], change["with_callees"]) for change in comparison["changes"] if change["fails"]] == [
        ("print", True)]


def test_too_few_samples_settle_nothing_and_the_advice_holds(perfreel, tmp_path):
    options = {"profile": {"main;hash": 0.5, "main;parse": 0.5}, "samples": 200}
    first = judge(perfreel, make_baseline(perfreel, 1, **options), write_run(tmp_path / "now", 1, **options))
    runs = first["runs_needed"]
    assert first["verdict"] == "pass"
    assert re.search(rf"cannot settle 10%.* about {runs} runs on each side, with [\d,]+ samples",
                     first["warnings"]["inconclusive"])
    more = [write_run(tmp_path / f"now{i}", i, **options) for i in range(2 * runs)]
    assert judge(perfreel, make_baseline(perfreel, 2 * runs, **options), *more)["runs_needed"] == 0


@pytest.mark.parametrize("name", ["base.pprof", "base.csv"])
def test_runs_are_never_summed(perfreel, tmp_path, name):
    baseline = make_baseline(perfreel, 5, name, machine_noise=0)
    comparison = judge(perfreel, baseline, *(write_run(tmp_path / f"now{i}", i, machine_noise=0) for i in range(2)))
    assert (comparison["runs_before"], comparison["runs_after"]) == (5, 2)
    assert comparison["before"] == pytest.approx(200e6, rel=0.05)
    assert abs(comparison["percent"]) < 5


def test_more_runs_now_tell_a_smaller_change(perfreel, tmp_path):
    baseline = make_baseline(perfreel, 8)
    runs = [write_run(tmp_path / f"now{i}", i, {"hash": 1.2}) for i in range(8)]
    assert judge(perfreel, baseline, *runs)["failing"] == ["hash"]


def test_different_benchmarks_are_not_repeats(perfreel, tmp_path):
    def both(seed, factor):
        return [write_run(tmp_path / name, seed + i, {"a": factor}, profile={f"main;{name}": 1}, machine_noise=0)
                for i, name in enumerate("ab")]
    perfreel(*both(10, 1), "-obase.pprof")
    comparison = judge(perfreel, "base.pprof", *both(20, 1.5))
    assert comparison["failing"] == ["a"]
    assert "unlike_runs" in comparison["warnings"]
