"""Names that fit, --sort, --hide, and the views of the flame graph."""
import collections
import fcntl
import os
import pty
import re
import struct
import subprocess
import termios

import pytest

from support import PERFREEL, TESTS, perfetto_sql, require, require_x86, run
from support.answers import read_to_end, rows_of, viewer
from support.recorded import record

STRING = "std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >"


def write_stacks(perfreel, *stacks):
    """A stack is a list of (function, program), innermost first."""
    (perfreel.folder / "perf.data").write_text("".join(
        f"app 7/7 10.{i:06}: 100 cycles:\n" + "".join(f"\t{depth + 1}000 {name}+0x1 ({program})\n"
                                                      for depth, (name, program) in enumerate(stack)) + "\n"
        for i, stack in enumerate(stacks)))


def on_terminal(perfreel, columns, *arguments):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("HHHH", 40, columns, 0, 0))
    with subprocess.Popen([PERFREEL, "-q", *arguments], stdout=theirs, cwd=perfreel.folder):
        os.close(theirs)
        return read_to_end(ours).splitlines()


def test_names_lose_their_least_parts_first(perfreel):
    names = {f"void {STRING}::_M_construct<char const*>(char const*, char const*)": "std::basic_string::_M_construct",
             "shop::total(int)": "shop::total(int)",
             "<alloc::collections::btree::map::BTreeMap<K,V> as core::ops::drop::Drop>::drop":
                 "btree::map::BTreeMap::drop",
             "py::Cart.add:/srv/a/very/long/path/to/the/shop/cart.py": "py::Cart.add",
             "Lorg/shop/web/model/impl/Cart;.total(Ljava/lang/String;II)Lorg/shop/Mo":
                 "org/shop/web/model/impl/Cart.total",
             "void Shop$$Lambda$2/0x00007f81a4000a08.accept(java.lang.Object)": "Shop$$Lambda$2.accept",
             "größe_" * 9: "größe_" * 5 + "grö.."}
    write_stacks(perfreel, *([(name, "/app")] for name in names))
    assert {line[25:].rstrip() for line in on_terminal(perfreel, 60, "-ofunctions:-")[3:]} == set(names.values())
    assert all(name in perfreel("-ofunctions:-").stdout for name in names)


@pytest.mark.parametrize("columns", [80, 100])
def test_narrow_table_keeps_max_and_the_sorted_column(perfreel, workload, columns):
    lines = on_terminal(perfreel, columns, workload("detours"), "--sort=p99", "-ofunctions:-")
    assert {"max", "p99"} <= set(lines[2].split()) and max(map(len, lines)) <= columns


def test_sort(perfreel, workload):
    for column, key, sign in [("total", "total", -1), ("calls", "calls", -1), ("max", "max_ns", -1),
                              ("function", "function", 1)]:
        values = [row[key]
                  for row in rows_of(perfreel(workload("fibers"), f"--sort={column}", "-ocsv:-").stdout).values()]
        assert values == sorted(values)[::sign]
    report = perfreel(workload("fibers"), "--sort=function", "-omarkdown:-").stdout
    assert re.findall(r"^\| `(.*?)`", report, re.MULTILINE) == values[:10]
    write_stacks(perfreel, [("main", "/app")])
    assert "samples show no calls" in perfreel("--sort=max", "-ofunctions:-", status=2).stderr


def test_generated_code_is_one_row_across_processes(perfreel):
    write_stacks(perfreel,
                 *([("JS:*serve", path)] for path in ["/tmp/perf-7.map", "/tmp/perf-8.map", "/x/jitted-9-3.so"]))
    rows = rows_of(perfreel("-ocsv:-").stdout)
    assert {key: row["self"] for key, row in rows.items()} == {("JS:*serve", "[jit]"): 300}
    assert perfreel("-oflamegraph:-").stdout.count("<title>JS:*serve") == 1


def test_hidden_weight_goes_to_the_caller(perfreel):
    interpreter = ("eval", "/lib/libpython3.so")
    outer, inner = ("py::outer:a.py", "/tmp/perf-7.map"), ("py::inner:a.py", "/tmp/perf-7.map")
    write_stacks(perfreel, [interpreter, inner, interpreter, outer, interpreter], [interpreter, outer, interpreter],
                 [interpreter])
    for pattern in ["libpython*", "eval", "/lib/*", "!py::*", "![jit]"]:
        assert perfreel.folded(f"--hide={pattern}") == {
            "app;py::outer:a.py;py::inner:a.py": 100, "app;py::outer:a.py": 100, "app;[hidden]": 100}
    perfreel("--hide=eval", "-ot.pftrace")
    assert perfetto_sql(perfreel.folder / "t.pftrace", """select name from perf_sample
        join stack_profile_callsite site on site.id = callsite_id
        join stack_profile_frame frame on frame.id = frame_id order by ts""") == [[inner[0]], [outer[0]], ["[hidden]"]]
    assert "unmatched_hide" in perfreel.warning_codes("--hide=evil")
    assert perfreel.folded("--hide=*", "--function=inner") == {"app;py::inner:a.py": 100}


@pytest.mark.parametrize("kind", ["frameless", "framed"])
def test_python_without_frame_pointers_unwinds_to_python(perfreel, tmp_path, kind):
    require_x86()
    require("cc", "perf")
    run("cc", "-O2", "-fomit-frame-pointer", TESTS / "programs/trampolines.c", "-o", tmp_path / "python")
    map_file = record(tmp_path, "--call-graph=dwarf", "-F999", command=["./python", kind]).decode()
    stacks = perfreel.folded("--hide=!py::*", "--function=inner")
    os.remove(map_file)
    assert list(stacks) == ["python;py::outer:a.py;py::inner:a.py"]


@pytest.mark.parametrize("name", ["detours", "fibers"])
def test_hiding_in_a_trace_loses_no_weight_and_changes_no_duration(perfreel, workload, name):
    for weight in ["time", "instructions"]:
        whole = rows_of(perfreel(workload(name), f"--weight={weight}", "-ocsv:-").stdout)
        shown = rows_of(perfreel(workload(name), f"--weight={weight}", f"--hide=!{name}", "-ocsv:-").stdout)
        assert sum(row["self"] for row in shown.values()) == sum(row["self"] for row in whole.values())
        assert {program for _, program in shown} == {name, ""}
        assert {key: (row["calls"], row["max_ns"]) for key, row in shown.items() if key[1]} == {
            key: (row["calls"], row["max_ns"]) for key, row in whole.items() if key[1] == name}
    counts = collections.Counter(piece.name for piece in perfreel.slices(workload(name), f"--hide=!{name}"))
    assert all(counts[function] == row["calls"]
               for (function, program), row in shown.items() if program and row["calls"])


def test_hidden_code_is_never_shown_as_uncovered(perfreel, workload):
    assert "leave out --hide" in perfreel(workload("fibers"), "--hide=work", "-olcov:-", status=2).stderr


def test_the_loaders_own_malloc_gets_no_warning(perfreel, workload):
    assert "inlined_function" not in perfreel.warning_codes(workload("fibers"), "--function=malloc")


def test_colours_stay_from_graph_to_graph(perfreel):
    def colours(*programs):
        write_stacks(perfreel, *([(f"f{ord(program[5])}", program)] for program in programs))
        return dict(re.findall(r"<title>(f\d+) .*? fill='(.*?)'", perfreel("-oflamegraph:-").stdout))

    first = colours("/lib/za.so.1", "/lib/yb.so", "/lib/yb.so", "[kernel.kallsyms]")
    assert len(set(first.values())) == 3
    assert colours("[kernel.kallsyms]", "[kernel.kallsyms]", "/lib/yb.so", "/lib/za.so.2") == first


def test_flame_graph_inverts_and_fits_its_labels(perfreel, tmp_path):
    append, main = (f"{STRING}::append(char const*, {STRING} const&)", "/app"), ("main", "/app")
    write_stacks(perfreel, [append, ("a", "/app"), main], *[[append, ("b", "/app"), main]] * 2, *[[main]] * 7)
    perfreel("-of.svg")
    first, inverted, zoomed, back = viewer("flamegraph.mjs", tmp_path / "f.svg", "invert", "click=std::", "invert")
    assert [frame["label"] for frame in first["frames"] if frame["title"].startswith(append[0])] == [
        "basic_string::append", "std::basic_string::append"]
    assert [(frame["label"][-6:], round(frame["share"], 2)) for frame in inverted["frames"]] == [
        ("all", 1), ("main", 0.7), ("app", 0.7), ("append", 0.3), ("b", 0.2), ("main", 0.2), ("app", 0.2), ("a", 0.1),
        ("main", 0.1), ("app", 0.1)]
    caller = next(frame for frame in zoomed["frames"] if frame["label"] == "b")
    assert caller["share"] == pytest.approx(2 / 3, abs=0.001)
    assert back == first


def test_flame_graph_marks_inlined_frames_and_the_kernel(perfreel, workload):
    write_stacks(perfreel, [("schedule", "[kernel.kallsyms]")])
    picture = perfreel(workload("fibers"), "--inline", "-oflamegraph:-").stdout
    assert re.search(r"<title>\[syscall.*? fill='(.*?)'", picture)[1] == re.search(
        r"<title>schedule.*? fill='(.*?)'", perfreel("-oflamegraph:-").stdout)[1]
    marked = set(re.findall(r"class='inlined'><title>(\S+)", picture))
    assert marked and not marked & {"main", "work"}
    assert "class='inlined'" not in perfreel(workload("fibers"), "-oflamegraph:-").stdout
