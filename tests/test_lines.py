"""Cost and coverage by source line, judged by Valgrind, gcov, genhtml, perf and pprof."""
import collections
import os
import re
import shutil
import struct

import pytest

from support import arm, require, require_built, run
from support.answers import rows_of
from support.lines import annotated_counts, gcov_lines, line_of, make_traced, parse_lcov, table_rows
from support.recorded import script
from support.sampled import Recording
from support.simulated import simulate

ROUNDS = 10000
EVERY_BUILD = [(name, compiler, level, dwarf)
               for name, compilers in [("hashing.c", ["gcc", "clang-19"]), ("inventory.cc", ["g++", "clang++-19"])]
               for compiler in compilers for level in ["-O0", "-O2"] for dwarf in ["-gdwarf-4", "-gdwarf-5"]]
SOME_BUILDS = [EVERY_BUILD[i] for i in [3, 4, 9, 14]]


@pytest.fixture
def hashing(once):
    """A folder with hashing.c, prog and prog.data."""
    return once(make_traced, "hashing.c", "gcc", "-O2", "-gdwarf-5")


@pytest.fixture
def sampled(tmp_path, perf_record, hashing):
    """The same, with samples of a build that has frame pointers in perf.data."""
    shutil.copy(hashing / "hashing.c", tmp_path)
    run("gcc", "-O2", "-g", "-fno-omit-frame-pointer", "hashing.c", "-o", "prog", cwd=tmp_path)
    perf_record(command=[tmp_path / "prog", "60000000"])
    return tmp_path


def pprof(*arguments):
    require("go")
    return run("go", "tool", "pprof", *arguments, cwd="/")


# Traces


@pytest.mark.parametrize("build", EVERY_BUILD if "EVERY_BUILD" in os.environ else SOME_BUILDS)
def test_instructions_of_each_line_are_valgrinds(perfreel, tmp_path, once, build):
    require("valgrind")
    folder = judged = once(make_traced, *build)
    if build[1].startswith("clang") and build[3] == "-gdwarf-5":  # which Valgrind reads only from 3.20 on
        judged = once(make_traced, *build[:3], "-gdwarf-4")
    run("valgrind", "--tool=callgrind", f"--callgrind-out-file={tmp_path}/theirs", judged / "prog")
    perfreel(folder / "prog.data", "-oours.callgrind")
    theirs = annotated_counts(tmp_path / "theirs", judged / build[0])
    assert len(theirs) > 10
    assert annotated_counts(tmp_path / "ours.callgrind", folder / build[0]) == theirs


def test_a_stub_outside_the_plt_section_counts_for_no_line(perfreel, tmp_path):
    require("valgrind")
    make_traced(tmp_path, "hashing.c", "gcc", "-O1", "-g", "-fcf-protection", "-Wl,-z,ibtplt,-z,now")
    assert ".plt.sec" in run("readelf", "-SW", tmp_path / "prog")
    run("valgrind", "--tool=callgrind", f"--callgrind-out-file={tmp_path}/theirs", tmp_path / "prog")
    perfreel("prog.data", "-oours.callgrind")
    source = tmp_path / "hashing.c"
    assert annotated_counts(tmp_path / "ours.callgrind", source) == annotated_counts(tmp_path / "theirs", source)


def test_calls_have_their_counts_and_inclusive_cost(perfreel, hashing):
    require("callgrind_annotate")
    perfreel(hashing / "prog.data", "--weight=instructions", "--show-stubs", "-oa.callgrind", "-oa.csv")
    table = rows_of((perfreel.folder / "a.csv").read_text())
    shown = run("callgrind_annotate", "--show-percs=no", perfreel.folder / "a.callgrind")
    assert re.search(rf"hash_all\(argv.*\n *{table['hash_all', 'prog']['total']:,} +=> .*:hash_all \(1x\)", shown)
    assert re.search(rf"strlen\(text.*\n(.*=>.*\n)*.*:strlen@plt \({ROUNDS // 4:,}x\)", shown)


@pytest.mark.parametrize("name", ["detours", "fibers", "retpoline", "detours-overflow", "detours-attached", "ls-cyc"])
def test_asking_for_lines_changes_no_other_output(perfreel, tmp_path, workload, name):
    def others(*more):
        perfreel(workload(name), "-oa.folded", "-oa.csv", *more)
        return (tmp_path / "a.folded").read_text(), (tmp_path / "a.csv").read_text()

    assert others("-oa.callgrind") == others() == others("-oa.pprof")
    total = int(re.search(r"summary: (\d+)", (tmp_path / "a.callgrind").read_text())[1])
    assert total == perfreel.summary(workload(name))["instructions"]


@pytest.mark.parametrize("name", ["detours", "retpoline", "ls-cyc"])
def test_counting_blocks_gives_what_following_them_does(perfreel, workload, name):
    def rows(*more):  # with a filter, the decoder counts nothing
        return table_rows(perfreel(workload(name), "--weight=instructions", "-olines:-", *more).stdout)

    assert rows() == rows("--cpu=0-63")


@pytest.mark.parametrize("other", ["profgen", "perfscript", "pprof", "listing"])
def test_other_outputs_do_not_change_the_time_of_an_instruction(perfreel, hashing, other):
    options = [hashing / "prog.data", "-ocallgrind:-"]
    assert perfreel(*options).stdout == perfreel(*options, f"-o{other}:other").stdout


@pytest.mark.parametrize("weight", ["time", "wall", "off-cpu", "calls"])
def test_each_weight_adds_up_as_by_function(perfreel, workload, weight):
    text = perfreel(workload("detours"), f"--weight={weight}", "-ocallgrind:-").stdout
    instructions, total = map(int, re.search(r"summary: (\d+) (\d+)", text).groups())
    assert instructions == perfreel.summary(workload("detours"))["instructions"]
    assert total == pytest.approx(sum(perfreel.folded(workload("detours"), f"--weight={weight}").values()), rel=1e-4)


def test_wall_time_is_on_the_lines_that_time_is(perfreel, hashing):
    def own_rows(weight):
        table = perfreel(hashing / "prog.data", f"--weight={weight}", "--function=hash_all", "-olines:-").stdout
        return [row for row in table.splitlines() if " hashing.c:" in row]

    assert own_rows("wall") == own_rows("time") != []


def test_the_same_bytes_at_any_number_of_jobs(perfreel, tmp_path, workload):
    def written(jobs):
        perfreel(workload("detours"), "-j", jobs, *(f"-o{name}:{name}" for name in names))
        return [(tmp_path / name).read_bytes() for name in names]

    names = ["lines", "callgrind", "pprof", "lcov"]
    assert written(1) == written(4)


def test_lines_follow_the_selection(perfreel, hashing):
    def rows(*options):
        return table_rows(perfreel(hashing / "prog.data", "--weight=instructions", "-olines:-", *options).stdout)

    test, call = (f"hashing.c:{line_of(hashing / 'hashing.c', text)}" for text in ["i % 4 == 0", "printf"])
    everything, selected = rows(), rows("--function=hash_all")
    assert everything[test] == selected[test] == 2 * ROUNDS
    assert call in everything and call not in selected
    assert sum(selected.values()) == sum(
        perfreel.folded(hashing / "prog.data", "--weight=instructions", "--function=hash_all").values())


def test_system_calls_are_at_the_lines_that_made_them(perfreel, hashing):
    def own_rows(*more):
        table = perfreel(hashing / "prog.data", "--weight=calls", "-olines:-", *more).stdout
        return re.findall(r" (\S+) +\[syscall\]", table)

    assert "-" not in own_rows() and len(own_rows()) > 3
    assert f"hashing.c:{line_of(hashing / 'hashing.c', 'printf')}" in own_rows("--hide=libc.so*", "--hide=ld-*")


def test_hiding_loses_no_instruction(perfreel, workload):
    text = perfreel(workload("detours"), "--hide=libc.so*", "-ocallgrind:-").stdout
    assert int(re.search(r"summary: (\d+)", text)[1]) == perfreel.summary(workload("detours"))["instructions"]


def test_annotate_has_source_runs_and_taken_shares(perfreel, hashing):
    require_built("HAVE_CAPSTONE")
    text = perfreel(hashing / "prog.data", "--function=hash_all", "-oannotate:-").stdout
    assert re.findall(r"(?m)^(\S+) in ", text) == ["hash_all"]
    assert re.search(r"if \(i % 4 == 0\)\n.* 10,000 .* test.*\n.* 10,000 +[27]5\.0% .* j", text)
    assert re.search(r"sum = never\(sum\);\n +[0-9a-f]+ +call.* <never", text)
    assert f"(from line {line_of(hashing / 'hashing.c', 'mix(sum')})  x ^= x >> 13;" in text


def test_the_listing_has_each_line(perfreel, hashing):
    require_built("HAVE_CAPSTONE")
    options = [hashing / "prog.data", "--function=hash_all", "--show-stubs", "--weight=instructions"]
    rows = [row.split("\t") for row in perfreel(*options, "-olisting:-").stdout.splitlines()]
    listed = collections.Counter(row[2] for row in rows if row[2:])
    assert listed == table_rows(perfreel(*options, "-olines:-").stdout)


def test_pprof_has_callers_at_their_calls(perfreel, tmp_path, hashing):
    perfreel(hashing / "prog.data", "--weight=instructions", "-oa.pprof")
    listed = pprof("-list", "^(main|hash_all|mix)$", tmp_path / "a.pprof")
    assert re.search(rf"\n +{2 * ROUNDS} +{2 * ROUNDS} +\d+:\s+if \(i % 4", listed)
    assert re.search(r"\n +22500 +22500 +\d+:\s+x \^= x >> 13", listed)
    assert re.search(r"\n +7500 +45000 +\d+:\s+sum = mix", listed)
    assert int(re.search(r"\n +\d+ +(\d+) +\d+:\s+printf", listed)[1]) > 10 * ROUNDS
    perfreel(hashing / "prog.data", "--no-inline", "-oa.pprof")
    assert "mix" not in pprof("-top", tmp_path / "a.pprof")


def test_a_pprof_with_many_stacks_is_small_and_adds_up(perfreel, tmp_path, once):
    folder = once(make_traced, "many_stacks.c", "gcc", "-O0", "-g")
    options = [folder / "prog.data", "--weight=instructions"]
    assert "pprof_lines" in perfreel.warning_codes(*options, "-oa.pprof")
    assert (tmp_path / "a.pprof").stat().st_size < 2_000_000  # there are over two million pairs of stack and address
    rows = table_rows(perfreel(*options, "-olines:-", "-oa.csv").stdout)
    top = pprof("-top", "-lines", "-nodefraction=0", tmp_path / "a.pprof")
    found = re.findall(r"(?m)^ *([1-9]\d*) .*/(many_stacks.c:[1-9]\d*)", top)
    assert {line: int(weight) for weight, line in found} == {line: rows[line] for line in rows if "many_" in line}
    table = rows_of((tmp_path / "a.csv").read_text())
    callees = pprof("-peek", "^main$", "-noinlines", tmp_path / "a.pprof")
    for name in "descend", "spin":
        assert re.search(rf" {table[name, 'prog']['total']} +\S+% \| +{name}\n", callees)


def test_code_that_the_linker_dropped_lends_no_lines(perfreel, tmp_path, hashing):
    padding = "volatile int sink;\nvoid unused(void) {\n" + "sink++;\n" * 2000 + "}\n"
    (tmp_path / "a.c").write_text((hashing / "hashing.c").read_text() + padding)
    run("gcc", "-O2", "-g", "-ffunction-sections", "-Wl,--gc-sections", "a.c", "-o", "prog", cwd=tmp_path)
    files = parse_lcov(perfreel(simulate(tmp_path, "a", [tmp_path / "prog"]), "-olcov:-").stdout)
    assert max(files[f"{tmp_path}/a.c"]["lines"]) < line_of(tmp_path / "a.c", "int sink")


ARM_LOOP = """
.file 1 "loop.c"
_start: .loc 1 1; mov x0, 4
.again: .loc 1 2; bl f
.back:  .loc 1 3; subs x0, x0, 1
        b.ne .again
        .loc 1 4; svc 0
.after: .loc 1 5; nop
f:      .loc 1 7; ret
"""


def test_a_coresight_trace(perfreel, tmp_path):
    require_built("HAVE_OPENCSD")
    require_built("HAVE_CAPSTONE")
    program, recording = arm.Program(tmp_path / "program", ARM_LOOP), arm.etm_recording()
    recording.exec(20, 7, program)
    packets = "sync on at:_start,7 ts:100 " + "EE to:.back E " * 3 + "EE to:.back N call:.after"
    recording.trace(arm.encode(packets, program), tid=7, time=5000, flags=arm.RAW)
    recording.write(tmp_path / "perf.data")
    for selection in [], ["--function=_start"]:
        table = perfreel("--weight=instructions", "-olines:-", "-oannotate:text", "-oa.info", *selection).stdout
        assert table_rows(table) == {"loop.c:1": 1, "loop.c:2": 4, "loop.c:3": 8, "loop.c:4": 1, "loop.c:7": 4}
        assert re.search(r"loop.c:2\n.* 4 .* bl .* <f>\n(.*\n){2}.* 4 +75\.0% .* b\.ne",
                         (tmp_path / "text").read_text())
        covered, = parse_lcov((tmp_path / "a.info").read_text()).values()
        assert covered == {"lines": {1: 1, 2: 4, 3: 4, 4: 1, 5: 0, 7: 4}, "functions": {"_start": 1, "f": 4},
                           "branches": [(3, "1"), (3, "3")]}


# Coverage


@pytest.mark.parametrize("name, compiler", [("hashing.c", "gcc"), ("inventory.cc", "g++")])
def test_coverage_is_gcovs(perfreel, tmp_path, once, name, compiler):
    require("gcov", "genhtml")
    folder = once(make_traced, name, compiler, "-O0", "-gdwarf-5")
    run(compiler, "-O0", "--coverage", folder / name, "-o", "counted", cwd=tmp_path)
    run(tmp_path / "counted")
    theirs = gcov_lines(tmp_path, folder / name)
    perfreel(folder / "prog.data", "-oa.info")
    ours = parse_lcov((tmp_path / "a.info").read_text())[str(folder / name)]["lines"]
    assert {line: ours[line] > 0 for line in theirs} == {line: count > 0 for line, count in theirs.items()}
    assert name.endswith(".cc") or {line: ours[line] for line in theirs} == theirs
    assert "lines......" in run("genhtml", "--branch-coverage", "-o", tmp_path / "pages", tmp_path / "a.info")


def test_functions_and_branches_of_several_runs(perfreel, tmp_path, hashing):
    again = simulate(tmp_path, "again", [hashing / "prog", "4"])
    covered = parse_lcov(perfreel(hashing / "prog.data", again, "-olcov:-").stdout)[str(hashing / "hashing.c")]
    assert {name.split(".")[0]: count for name, count in covered["functions"].items()} == {
        "main": 2, "hash_all": 2, "never": 0}
    test = line_of(hashing / "hashing.c", "i % 4 == 0")
    assert sorted(int(count) for line, count in covered["branches"] if line == test) == [2501, 7503]


def test_what_coverage_refuses_and_warns_of(perfreel, workload, hashing, sampled):
    assert "samples cannot show" in perfreel("-oa.info", status=1).stderr
    assert "partial_coverage" in perfreel.warning_codes(workload("detours-overflow"), "-oa.info")
    assert "partial_coverage" not in perfreel.warning_codes(workload("detours"), "-oa.info")
    assert "build it with -g" in perfreel(workload("ls"), "-oa.info", status=1).stderr
    run("gcc", "-g", "-xc", "-", "-o", perfreel.folder / "piped", input="int main(void) {}")
    piped = simulate(perfreel.folder, "piped", [perfreel.folder / "piped"])
    assert "no source file" in perfreel(piped, "-oa.info", status=1).stderr
    assert "no recorded process" in perfreel(workload("ls"), "--binary", hashing / "prog", "-oa.info", status=1).stderr


# Samples


def test_sampled_lines_are_perfs(perfreel, sampled):
    report = run("perf", "report", "-i", sampled / "perf.data", "--stdio", "--no-children", "-gnone", "-n",
                 "--dsos=prog", "--sort=srcline")
    theirs = collections.Counter()
    for count, place in re.findall(r"% +(\d+) +(hashing.c:\d+)", report):
        theirs[place] += int(count)
    ours = table_rows(perfreel("--weight=samples", "-olines:-").stdout)
    assert sum(theirs.values()) > 50
    assert {place: count for place, count in ours.items() if place.startswith("hashing")} == theirs

    (sampled / "text").write_text(script(sampled / "perf.data", "--show-mmap-events"))
    from_text = table_rows(perfreel("text", "--weight=samples", "-olines:-").stdout)
    assert {place: count for place, count in from_text.items() if place.startswith("hashing")} == theirs
    (sampled / "text").write_text(script(sampled / "perf.data"))
    assert "--show-mmap-events" in perfreel("text", "-olines:-").stderr


def test_sampled_pprof_has_the_hot_line(perfreel, sampled):
    rows = table_rows(perfreel("--weight=samples", "-olines:-", "-oa.pprof").stdout)
    hot = next(place for place in rows if place.startswith("hashing"))
    assert re.search(rf"\n +{rows[hot]} +\d+ +{hot.split(':')[1]}:", pprof("-list", ".", sampled / "a.pprof"))
    perfreel("-oa.pprof")
    raw = pprof("-raw", sampled / "a.pprof")
    assert re.search(r"PeriodType: cpu-clock:u nanoseconds\nPeriod: 250000\nDuration: \d", raw)


def test_in_text_the_place_that_entered_the_kernel_is_no_return_address(perfreel, tmp_path, hashing):
    start = int(re.search(r"(\w+) [tT] hash_all", run("nm", hashing / "prog"))[1], 16)
    mapping = f"prog 7 1.0: PERF_RECORD_MMAP2 7/7: [0x401000(0x1000) @ 0x1000 08:01 1 0]: r-xp {hashing}/prog\n"
    frame = f"\t{0x400000 + start:x} hash_all+0x0 ({hashing}/prog)\n"
    kernel = "\tffffffff81000010 asm_exc_page_fault+0x0 ([kernel.kallsyms])\n"
    (tmp_path / "text").write_text(f"{mapping}prog 7 1.000001: 1 cpu-clock:\n{kernel}{frame}\n")
    assert re.search(rf"calls=1 .*\n{start:#x} [1-9]", perfreel("text", "-ocallgrind:-").stdout)


def test_frames_that_a_java_agent_joined(perfreel, tmp_path):
    (tmp_path / "text").write_text("app 7 1.000001: 1 cpu-clock:\n\t7004 A::run->B::step+0x4 (/tmp/perf-7.map)\n"
                                   "\t7104 M::main->M::go+0x4 (/tmp/perf-7.map)\n\n")
    assert perfreel.warning_codes("text", "-oa.pprof", "-olines:table") == []
    assert re.search(r"B::step\s+A::run\s+M::go\s+M::main\s+app", pprof("-traces", tmp_path / "a.pprof"))


def test_annotate_has_the_code_that_a_jit_had_there_then(perfreel, tmp_path):
    require_built("HAVE_CAPSTONE")
    dump = struct.pack("6I2Q", 0x4a695444, 1, 40, 62, 0, 100, 0, 0)
    recording = Recording()
    recording.map(str(tmp_path / "jit-100.dump"), 0x5000, 0x1000)
    recording.map("//anon", 0x7000, 0x1000)
    for time, name, code in (10, b"old\0", b"\x90\xf8\xc3"), (20, b"new\0", b"\x90\xf9\xc3"):
        body = struct.pack("2I4Q", 100, 100, 0x7000, 0x7000, len(code), time) + name + code
        dump += struct.pack("2IQ", 0, 16 + len(body), time) + body
        recording.add(time + 1, 0x7001)
    (tmp_path / "jit-100.dump").write_bytes(dump)
    recording.write(tmp_path / "perf.data")
    for name, instruction in ("old", "clc"), ("new", "stc"):
        assert re.search(rf"nop\n.* 1 +7001  {instruction}\n", perfreel(f"--function={name}", "-oannotate:-").stdout)


# Sources


def hot_row(perfreel, *options):
    done = perfreel("a.data", "-olines:-", "-osummary.json", *options)
    return ("i % 4 == 0" in done.stdout, re.findall(r'"code": "(\w*source\w*|no_lines)"',
                                                    (perfreel.folder / "summary.json").read_text()))


def build_in_old(tmp_path, hashing, compiler, *flags):
    require(compiler)
    (tmp_path / "old").mkdir()
    shutil.copy(hashing / "hashing.c", tmp_path / "old")
    run(compiler, "-O1", *flags, "hashing.c", "-o", "../prog", cwd=tmp_path / "old")
    simulate(tmp_path, "a", [tmp_path / "prog"])


def test_sources_that_moved(perfreel, tmp_path, hashing):
    build_in_old(tmp_path, hashing, "gcc", "-g")
    assert hot_row(perfreel) == (True, [])
    (tmp_path / "old").rename(tmp_path / "new")
    assert hot_row(perfreel) == (False, ["missing_source"])
    assert hot_row(perfreel, f"--source-map={tmp_path}/ol=new") == (False, ["missing_source"])
    assert hot_row(perfreel, f"--source-map={tmp_path}/old/=new") == (True, [])
    assert "SF:new/hashing.c" in perfreel("a.data", f"--source-map={tmp_path}/old=new", "-olcov:-").stdout
    shutil.copytree(tmp_path / "new", f"{tmp_path}/root{tmp_path}/old")
    assert hot_row(perfreel, "--symfs=root", "--symfs=/") == (True, [])


def test_sources_that_changed(perfreel, tmp_path, hashing):
    require_built("HAVE_LIBMD")
    build_in_old(tmp_path, hashing, "clang-19", "-gdwarf-5")
    source = tmp_path / "old/hashing.c"
    os.utime(source, (2**32, 2**32))
    assert hot_row(perfreel) == (True, [])
    source.write_text(source.read_text() + "\n")
    assert hot_row(perfreel) == (False, ["source_mismatch"])


def test_a_newer_source_with_windows_line_ends(perfreel, tmp_path, hashing):
    build_in_old(tmp_path, hashing, "gcc", "-g")
    source = tmp_path / "old/hashing.c"
    before = perfreel("a.data", "-olines:-").stdout
    source.write_bytes(b"\xef\xbb\xbf" + source.read_bytes().replace(b"\n", b"\r\n"))
    os.utime(source, (2**32, 2**32))
    assert hot_row(perfreel) == (True, ["source_newer"])
    assert perfreel("a.data", "-olines:-").stdout == before


def test_without_debug_information(perfreel, tmp_path, hashing):
    build_in_old(tmp_path, hashing, "gcc", "-g0")
    assert hot_row(perfreel) == (False, ["no_lines"])
    assert re.search(r"\(prog\) +hash_all", perfreel("a.data", "-olines:-").stdout)
