"""Tables, pprof, call graphs and flame graphs, against the timeline and in their real readers."""
import collections
import gzip
import itertools
import json
import math
import re
import xml.etree.ElementTree

import pytest

from support import perfetto_sql, require, run, slices_of
from support.answers import ODD_NAMES, as_calls, printable, rows_of, viewer

# Tables


def table_of(perfreel, *arguments):
    return rows_of(perfreel(*arguments, "-ocsv:-").stdout)


def test_self_and_total_follow_the_stacks(perfreel, workload):
    for weight in ["time", "instructions", "calls"]:
        expected, got = collections.Counter(), collections.Counter()
        for stack, value in perfreel.folded(workload("detours"), f"--weight={weight}", "--group-by=none").items():
            expected[stack.split(";")[-1], "self"] += value
            expected.update({(name, "total"): value for name in stack.split(";")})
        for (name, _), row in table_of(perfreel, workload("detours"), f"--weight={weight}").items():
            got.update({(name, key): row[key] for key in ["self", "total"]})
        assert +got == expected


def test_calls_and_durations_follow_the_timeline(perfreel, workload):
    lengths = collections.defaultdict(list)
    for piece in as_calls(perfreel.slices(workload("detours"))):
        if piece.program == "detours":
            lengths[piece.name].append(piece.end - piece.start)
    table = table_of(perfreel, workload("detours"))
    for name in ["work", "descend", "throw_from", "round_of_detours", "rounds", "main"]:
        row, known = table[name, "detours"], sorted(lengths[name])
        assert (row["calls"], row["min_ns"], row["max_ns"]) == (len(known), known[0], known[-1])
        for key, share in [("median_ns", 50), ("p99_ns", 99)]:
            exact = known[math.ceil(len(known) * share / 100) - 1]
            assert row[key] == pytest.approx(exact, abs=exact / 100)


def test_functions_lists_the_heaviest_first(perfreel, workload):
    table = table_of(perfreel, workload("fibers"), "--weight=instructions")
    lines = perfreel(workload("fibers"), "--weight=instructions", "-ofunctions:-").stdout.splitlines()
    assert lines[0] == f"{sum(row['self'] for row in table.values()):,} instructions in {len(table)} functions"
    assert [line.split()[0] for line in lines[3:]
            ] == [f"{weight:,}" for weight in sorted((row["self"] for row in table.values()), reverse=True)]


def test_callgraph_has_the_layout_of_pmcstat(perfreel, odd_names):
    text = perfreel(odd_names, "--function=größe", "--function=<script>", "--weight=calls", "--max-depth=3",
                    "-ocallgraph:-").stdout
    whole = int(re.match(r"@ calls \[(\d+) calls\]\n\n", text)[1])
    for name, count in [("größe", 8), ("<script>", 1)]:
        assert (f"\n\n{100 * count / whole:05.2f}%  [{count}]        {name} @ {odd_names.with_suffix('')}\n"
                f" 100.0%  [{count}]         calls\n"
                f"  100.0%  [{count}]          main\n\n") in text


def test_callgraph_divides_a_function_among_its_callers(perfreel, workload):
    expected = collections.Counter()
    for stack, weight in perfreel.folded(workload("detours"), "--weight=calls").items():
        if stack.endswith(";work"):
            expected[stack.split(";")[-2]] += weight
    text = perfreel(workload("detours"), "--weight=calls", "--max-depth=2", "-ocallgraph:-").stdout
    tree = next(part for part in text.split("\n\n") if " work @ " in part.split("\n")[0])
    got = [(name, int(count)) for count, name in re.findall(r"\n \S+ +\[(\d+)\] +(\S+)", tree)]
    assert got == sorted(expected.items(), key=lambda item: (-item[1], item[0]))


# Readers


def test_pprof_format_reads_the_same_stacks(perfreel, tmp_path, workload):
    perfreel(workload("detours"), "-op.pprof")
    assert (viewer("import.mjs", "pprof",
                   tmp_path / "p.pprof") == [{"unit": "nanoseconds", "stacks": perfreel.folded(workload("detours"))}])


def test_googles_pprof_gives_the_same_totals(perfreel, tmp_path, workload):
    require("go")
    perfreel(workload("detours"), "--weight=instructions", "-op.pb.gz", "-op.csv")
    top = run("go", "tool", "pprof", "-top", tmp_path / "p.pb.gz")
    table = rows_of((tmp_path / "p.csv").read_text())
    assert f"of {sum(row['self'] for row in table.values())} total" in top
    for name in ["work", "descend"]:
        assert re.search(rf" {table[name, 'detours']['self']} .* {table[name, 'detours']['total']} .* {name}\n", top)


def test_devtools_and_speedscope_load_chrome_json(perfreel, tmp_path, workload):
    perfreel(workload("mixed"), "--max-slices=5000", "-ot.json")
    expected = collections.defaultdict(list)
    for piece in slices_of(json.loads((tmp_path / "t.json").read_text())):
        expected[str(piece.tid)].append([piece.depth, piece.name, piece.start, piece.end])
    assert len(expected) == 5
    assert viewer("import.mjs", "devtools", tmp_path / "t.json") == [expected]
    viewer("screenshot.mjs", "speedscope", tmp_path / "t.json", tmp_path / "t.png")


def test_chrome_json_has_each_thread_in_one_piece(perfreel, tmp_path, workload):
    def slices(*options):
        chrome = perfreel.chrome(workload("mixed"), "--min-duration=25ns", *options)
        threads = [tid for tid, _ in itertools.groupby(e["tid"] for e in chrome["traceEvents"] if e["ph"] != "M")]
        assert len(threads) == len(set(threads))
        return slices_of(chrome)

    together = slices("--slice-counts")  # large enough to go through the temporary file
    assert [piece for piece in together if piece.tid == 4003] == slices("--slice-counts", "--tid=4003")
    failed = perfreel(workload("mixed"), "-ot.json", env={"TMPDIR": "/nonexistent"}, status=1)
    assert "TMPDIR" in failed.stderr and not (tmp_path / "t.json").exists()


def test_flame_graph_keeps_programs_apart(perfreel, tmp_path):
    (tmp_path / "text").write_text("".join(
        f"p 1 {time}.000000: 1000 cpu-clock:\n\t1000 work+0x1 (/lib/{program})\n\t2000 main+0x1 (/bin/p)\n\n"
        for time, program in enumerate(["liba.so", "libb.so", "libb.so", "libb.so"], 1)))
    picture = perfreel("text", "-oflamegraph:-").stdout
    frames = re.findall(r"<title>work \(.*, (.*)%\)</title><rect .* fill='(.*?)'", picture)
    assert [share for share, _ in frames] == ["25.00", "75.00"] and frames[0][1] != frames[1][1]
    assert perfreel.folded("text") == {"p;main;work": 4000}


def test_flame_graph_zooms_and_searches(perfreel, tmp_path, odd_names):
    perfreel(odd_names, "--weight=instructions", "-of.svg", "-of.csv")
    first, zoomed, reset, found, long_zoomed, cleared = viewer("flamegraph.mjs", tmp_path / "f.svg", "click=<script>",
                                                               "reset", "search=^<script>$|^long", "click=long",
                                                               "key=Escape")

    def frame(view, name):
        return next((frame for frame in view["frames"] if frame["title"].startswith(name)), None)

    table = rows_of((tmp_path / "f.csv").read_text())
    whole = sum(row["self"] for row in table.values())
    shares = [table[printable(name), "odd"]["total"] / whole for name in (ODD_NAMES[0], ODD_NAMES[2])]
    assert frame(first, "<script>")["share"] == pytest.approx(shares[0], abs=0.0005)
    assert frame(first, "main")["colour"] == frame(first, "calls")["colour"]
    assert frame(first, "main")["colour"] != frame(first, "__libc_start_main")["colour"]
    assert (frame(zoomed, "<script>")["share"], frame(zoomed, "long")) == (1, None)
    assert [frame["title"][:4] for frame in found["frames"] if frame["isMatch"]] == ["<scr", "long"]
    assert f"{100 * sum(shares):.2f}%" in found["matched"]
    assert frame(long_zoomed, "long")["share"] == 1
    assert first == reset == cleared
    assert cleared["faults"] == []


# Odd names


def test_they_stay_text_in_every_output(perfreel, tmp_path, odd_names):
    names = list(map(printable, ODD_NAMES))
    formats = ["chrome", "folded", "flamegraph", "functions", "csv", "callgraph", "summary"]
    perfreel(odd_names, "--function=calls", *(f"-o{name}:{name}" for name in formats), "-ot.pftrace", "-op.pb.gz")
    texts = {name: (tmp_path / name).read_bytes().decode() for name in formats}
    for name, text in texts.items():
        assert re.search(r"[\0-\t\v-\x1f]", text) is None, name

    assert set(names) <= {event["name"] for event in json.loads(texts["chrome"])["traceEvents"]}
    assert {name.replace(";", ":")
            for name in names} <= {line.rsplit(" ", 1)[0].split(";")[-1] for line in texts["folded"].splitlines()}
    table = rows_of(texts["csv"])
    assert [table["'" * (name[0] in "=+") + name, "odd"]["calls"] for name in names] == list(range(1, 10))
    picture = xml.etree.ElementTree.fromstring(texts["flamegraph"])
    assert len(picture.findall(".//{*}script")) == 1
    assert set(names) <= set(picture.find("*[@id='names']").text.split("\n"))
    for name in names:
        assert name in texts["functions"] and name in texts["callgraph"]
        assert name.encode() in gzip.decompress((tmp_path / "p.pb.gz").read_bytes())
    rows = perfetto_sql(tmp_path / "t.pftrace", "select distinct name from slice")
    assert set(names) <= set(map("|".join, rows))
