"""What --function means: which names match, and how long a call lasts."""
import re

import pytest

from support import TESTS, require, run
from support.answers import rows_of
from support.simulated import simulate


def make_selected(folder):
    require("c++")
    run("c++", "-O2", "-g", "-fipa-cp-clone", "-fno-omit-frame-pointer", TESTS / "programs/selected.cc", "-o",
        folder / "selected")
    simulate(folder, "selected", ["./selected"])


@pytest.fixture
def selected(once):
    return once(make_selected) / "selected.data"


def table(perfreel, *arguments):
    return {name: row for (name, _), row in rows_of(perfreel(*arguments, "-ocsv:-").stdout).items()}


def write_samples(perfreel, names, program="/nowhere/app"):
    (perfreel.folder / "perf.data").write_text("".join(
        f"app 7/7 10.{i:06}: 100 cycles:\n\t1000 {name}+0x1 ({program})\n\n" for i, name in enumerate(names)))


def test_call_lasts_through_its_tail_call(perfreel, selected):
    whole = table(perfreel, selected)
    slowest = table(perfreel, selected, "--function=dispatch", "--slowest=1")
    assert slowest["slow_path"]["calls"] == slowest["dispatch"]["calls"] == 1
    assert slowest["dispatch"]["total"] < slowest["slow_path"]["total"], "the compiler made no tail call"
    assert whole["dispatch"]["max_ns"] == slowest["dispatch"]["total"] + slowest["slow_path"]["total"]
    assert whole["dispatch"]["calls"] == 100


def test_call_lasts_through_yields(perfreel, selected):
    pieces = [
        piece for piece in perfreel.slices(selected, "--function=serve", "--slowest=1") if piece.name == "serve(int)"]
    duration = max(piece.end for piece in pieces) - min(piece.start for piece in pieces)
    slowest = table(perfreel, selected, "--function=serve", "--slowest=1")
    assert (slowest["serve(int)"]["calls"], slowest["slow_path"]["calls"], slowest["yield()"]["calls"]) == (1, 50, 50)
    whole = table(perfreel, selected)
    assert (whole["serve(int)"]["calls"], whole["serve(int)"]["max_ns"]) == (100, duration)
    assert slowest["serve(int)"]["max_ns"] == duration > slowest["serve(int)"]["total"]
    assert perfreel.folded(selected, "--function=serve", "--weight=calls")["selected;run_fiber();serve(int)"] == 100


def test_outliers_count_a_yield_as_waiting(perfreel, selected):
    report = perfreel(selected, "--function=serve", "-ooutliers:-").stdout
    assert "fiber 1" in report
    assert re.search(r"%  wait_inlined.*inlined at selected.cc:\d+\n(.*\n){1,2}.*waiting [1-9]", report)


def test_window_keeps_the_calls_that_yield(perfreel, selected):
    assert table(perfreel, selected, "--time=+1ns,")["serve(int)"] == table(perfreel, selected)["serve(int)"]


def test_inlined_frames_survive_a_yield(perfreel, selected):
    stacks = [
        stack for stack in perfreel.folded(selected, "--inline", "--function=wait_inlined") if "swapcontext" in stack]
    assert stacks and all("wait_inlined" in stack for stack in stacks)


@pytest.mark.parametrize("pattern", ["cloned", "other_name", "original", "picked", "shop::twice", "shop::twice<int>",
                                     "shop::render", "shop::render(int)", "free", "calloc", "memcpy"])
@pytest.mark.parametrize("options", [[], ["--no-demangle"]])
def test_function_goes_by_the_name_in_its_source(perfreel, selected, pattern, options):
    calls = perfreel.folded(selected, f"--function={pattern}", "--weight=calls", *options)
    assert max(count for stack, count in calls.items() if stack.split(";")[-2] == "main") == 100


def test_usual_alias_is_shown(perfreel, selected):
    assert {"free", "calloc"} <= set(table(perfreel, selected))
    write_samples(perfreel, ["cfree@GLIBC_2.2.5", "__ia32_sys_getpid", "__ia32_sys_read"], "/nowhere/libc.so.6")
    assert set(table(perfreel)) == {"free", "__x64_sys_getpid", "__ia32_sys_read"}


def test_text_has_the_aliases_of_its_program(perfreel, selected):
    write_samples(perfreel, ["original", "one_way", "main"], selected.parent / "selected")
    assert set(table(perfreel, "--function=other_name", "--function=picked")) == {"original", "one_way"}


def test_text_has_the_aliases_of_glibc_without_it(perfreel):
    names = ["__GI___libc_malloc", "__memmove_avx_unaligned_erms", "__strlen_evex"]
    write_samples(perfreel, [*names, "_int_malloc"], "/nowhere/libc.so.6")
    assert set(table(perfreel, "--function=malloc", "--function=memcpy", "--function=strlen")) == set(names)


NAMES = {
    "lookup": ["lookup.constprop.0.isra.0", "lookup.part.3", "lookup.llvm.8812", "lookup.1"],
    "a::draw": ["a::draw[abi:cxx11](int) const [clone .isra.0]", "std::pair<int, int> a<(1>2)>::draw<char>(char)",
                "(anonymous namespace)::a::draw()"],
    "std::operator<<": ["std::ostream& std::operator<< <char>(std::ostream&, char)"],
    "a::operator()": ["a::operator()(int)"],
    "operator new": ["operator new(unsigned long)"],
    "pool::Slot::drop": ["<pool::Slot<T> as core::ops::Drop>::drop", "pool::Slot<fn() -> u8>::drop"],
    "main.Sum": ["main.Sum[go.shape.int]", "main.Sum.abi0"],
    "Shop.total": ["py::Shop.total:/srv/shop.py", "JS:*Shop.total /srv/shop.js:3:9", "int Shop.total(int)"],
}
OTHERS = [
    "lookup_all", "lookup.partial", "b::a::draw()", "a::draw()::{lambda()#1}::operator()() const", "main.Sum.func1",
    "operator new[](unsigned long)", "std::operator<(A, A)", "a::draw<("]


@pytest.mark.parametrize("pattern", NAMES)
def test_decorations_may_be_left_out(perfreel, pattern):
    write_samples(perfreel, sum(NAMES.values(), OTHERS))
    assert set(table(perfreel, f"--function={pattern}")) == set(NAMES[pattern])


def test_each_pattern_without_a_match_is_reported(perfreel, selected):
    warnings = perfreel.summary(selected, *(f"--function={name}"
                                            for name in ["main", "dispatch", "calllloc", "twice"]))["warnings"]
    misses = [warning["message"] for warning in warnings if warning["code"] == "unmatched_function"]
    assert len(misses) == 2 and "mean calloc?" in misses[0] and "mean shop::twice?" in misses[1]
    error = perfreel(selected, "--function=first", "--function=second", status=1).stderr
    assert "--function first" in error and "--function second" in error


def test_inlined_function_leads_to_inline(perfreel, selected):
    assert "tidy is inlined in main, where --function does not see it; add --inline" in perfreel(
        selected, "--function=tidy", status=1).stderr
    assert "inlined_function" in perfreel.warning_codes(selected, "--function=tidy", "--function=dispatch")
    assert "inlined_function" not in perfreel.warning_codes(selected, "--function=tidy", "--function=main")
    assert all("tidy" in stack for stack in perfreel.folded(selected, "--function=tidy", "--inline"))


def test_samples_follow_a_selected_function_into_its_tail_call(perfreel, selected, perf_record):
    perf_record("-e", "cpu-clock:u", "--call-graph=dwarf,1024", command=[selected.parent / "selected", "100000000"])
    whole, kept = perfreel.folded("--no-inline"), perfreel.folded("--no-inline", "--function=dispatch")
    in_tail_call = sum(weight for stack, weight in whole.items() if stack.endswith("main;slow_path"))
    assert sum(weight
               for stack, weight in kept.items() if stack.endswith("main;dispatch;slow_path")) == in_tail_call > 0


def test_fibers_that_wait_alike_wake_in_order_with_a_warning(perfreel, selected, tmp_path):
    run(
        "cc", "-O1", "-xc", "-", "-o", tmp_path / "twins", input="""#include <ucontext.h>
        static ucontext_t scheduler, fibers[3]; static char stacks[3][1 << 16]; static volatile int now, sink;
        __attribute__((noinline)) void wait(void) { swapcontext(&fibers[now], &scheduler); sink = 0; }
        static void body(void) { for (;;) wait(); }
        int main(void) {
            for (int i = 0; i < 3; i++) {
                getcontext(&fibers[i]), fibers[i].uc_stack = (stack_t){stacks[i], 0, 1 << 16};
                makecontext(&fibers[i], body, 0);
            }
            for (int turn = 0; turn < 300; turn++) {
                now = turn % 3, swapcontext(&scheduler, &fibers[now]);
                for (int i = 0; i < 3000; i++) sink++;
            }
        }""")
    twins = simulate(tmp_path, "twins", ["./twins"])
    rows = table(perfreel, twins)
    assert rows["wait"]["calls"] == 300 and rows["wait"]["median_ns"] == pytest.approx(
        rows["main"]["max_ns"] / 100, rel=0.1)
    assert "fibers_alike" in perfreel.warning_codes(twins, "-ocsv:/dev/null")
    assert "fibers_alike" not in perfreel.warning_codes(selected, "-ocsv:/dev/null")
