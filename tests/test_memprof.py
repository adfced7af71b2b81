"""LLVM MemProf raw profiles, judged by llvm-profdata."""
import gzip
import json
import random
import re
import shutil
import struct

import pytest

import support
from support.examples import run_examples
from support.pmclog import Log

PROFILES = ["v3", "v4", "v4-histogram", "v5", "v5-histogram"]
FRAME_KEYS = "SymbolName", "LineOffset", "Column", "Inline"
FLAGS = ("-O1 -g -fdebug-info-for-profiling -fmemory-profile -fno-omit-frame-pointer -fno-optimize-sibling-calls "
         "-Wl,--build-id").split()

THREADED = """
#include <pthread.h>
#include <string.h>
char *volatile text;
int *volatile numbers;
int *from_library(int count);
namespace app {
__attribute__((noinline)) void *work(void *) { text = strdup("0123456789"); numbers = new int[100]; return 0; }
}
int main() {
    pthread_t thread;
    pthread_create(&thread, 0, app::work, 0);
    pthread_join(thread, 0);
    numbers = from_library(250);
    return 0;
}
"""


def parse_contexts(text):
    """Reads perfreel's output or llvm-profdata's, into fields by stack. Frames without a line are left out."""
    contexts = {}
    for context in text.split("Callstack:")[1:]:
        stack, block = context.split("MemInfoBlock:")
        frames = [
            dict(re.findall(r'(\w+): "?([^"\n]*)', "SymbolName: " + frame)) for frame in stack.split("SymbolName: ")[1:]
        ]
        block = re.split(r"CallSites:|FunctionGUID:", block)[0]
        fields = {key: list(map(int, re.findall(r"\d+", value))) for key, value in re.findall(r"(\w+):(.*)", block)}
        fields.pop("AccessHistogram", None)  # an address in llvm-profdata's own memory
        frames = [frame for frame in frames if "Column" in frame and ".so" not in frame.get("Program", "")]
        if frames:
            key = tuple(tuple(frame[name] for name in FRAME_KEYS) for frame in frames)
            contexts[key] = {"AccessHistogramSize": [0], "AccessHistogramValues": []} | fields
    return contexts


def own_stacks(folded):
    """The stacks from main() on. What calls it depends on the libc at hand."""
    return {stack[stack.index(";main;") + 1:]: weight for stack, weight in folded.items() if ";main;" in stack}


def unpacked(folder):
    for path in (support.TESTDATA / "memprof").glob("*.gz"):
        (folder / path.stem).write_bytes(gzip.decompress(path.read_bytes()))


def built(folder, name):
    support.require("clang-19", "llvm-profdata-19")
    support.run("clang-19", *FLAGS, "-mllvm", "-memprof-histogram", "-mllvm", "-memprof-use-callbacks=true",
                support.TESTDATA / "memprof/heap.c", "-o", name, cwd=folder)
    support.run("sh", "-c", f"MEMPROF_OPTIONS=log_path=stdout ./{name} > {name}.memprofraw", cwd=folder)
    (folder / f"{name}.txt").write_text(shown_by_llvm(folder / f"{name}.memprofraw", folder / name))


def shown_by_llvm(profile, program):
    support.require("llvm-profdata-19")
    return support.run("llvm-profdata-19", "show", "--memory", profile, "--profiled-binary", program)


def path_of(once, name, suffix=""):
    return (once(built, name) if name == "v4-histogram" else once(unpacked)) / (name + suffix)


def given(once, name):
    return path_of(once, name, ".memprofraw"), "--binary", path_of(once, name)


def threaded(folder):
    support.require("clang++-19")
    (folder / "app.cc").write_text(THREADED)
    (folder / "part.cc").write_text("int *from_library(int count) { return new int[count]; }")
    support.run("clang++-19", *FLAGS, "-shared", "-fPIC", "part.cc", "-o", "libpart.so", cwd=folder)
    support.run("clang++-19", *FLAGS, "app.cc", "-L.", "-lpart", "-Wl,-rpath,$ORIGIN", "-o", "app", cwd=folder)
    support.run("sh", "-c", "MEMPROF_OPTIONS=log_path=stdout ./app > app.memprofraw", cwd=folder)


def contexts_of(perfreel, *arguments):
    return parse_contexts(perfreel(*arguments, "--no-demangle", "-o", "memprof:-").stdout)


def write(tmp_path, once, data, program="v5-histogram"):
    (tmp_path / "heap.raw").write_bytes(data)
    return "heap.raw", "--binary", path_of(once, program)


def raw(once, name="v5-histogram"):
    return path_of(once, name, ".memprofraw").read_bytes()


@pytest.mark.parametrize("name", PROFILES)
def test_every_field_is_that_of_llvm_profdata(perfreel, once, name):
    expected = parse_contexts(path_of(once, name, ".txt").read_text())
    assert [len(fields) for fields in expected.values()] == [27, 27]
    assert contexts_of(perfreel, *given(once, name)) == expected


def test_weights(perfreel, once):
    for name in PROFILES:
        for weight, small, large in (None, 640, 256), ("allocations", 10, 1), ("accesses", 360, 528):
            folded = perfreel.folded(*given(once, name), *(["--weight", weight] if weight else []))
            assert own_stacks(folded) == {"main;small;use_block": small, "main;large;use_block": large}


def test_histogram_counts_each_word(perfreel, once):
    for name in "v4-histogram", "v5-histogram":
        assert [fields["AccessHistogramValues"] for fields in contexts_of(perfreel, *given(once, name)).values()
                ] == [list(range(10, 90, 10)), list(range(1, 33))]


def test_large_counts_of_version_5_are_scaled(perfreel, tmp_path, once):
    data = raw(once).replace(struct.pack("<2H", 70, 80), struct.pack("<2H", 70, 0x3801))
    small, _ = contexts_of(perfreel, *write(tmp_path, once, data)).values()
    assert small["AccessHistogramValues"][-1] == 0x801 << 3


def test_merging_agrees_with_llvm_profdata(perfreel, tmp_path, once):
    arguments = write(tmp_path, once, raw(once, "v4") * 3, "v4")
    shown = shown_by_llvm(tmp_path / "heap.raw", path_of(once, "v4"))
    assert contexts_of(perfreel, *arguments) == parse_contexts(shown)


def test_merging_sums_histograms_and_keeps_the_longer(perfreel, tmp_path, once):
    data = raw(once)
    text = perfreel(*given(once, "v5-histogram"), "-o", "memprof:-").stdout
    calls = [
        struct.pack("<Q", int(address, 16))
        for address in re.findall(r'"(?:use_block|main)"\n.*\n +Address: (.*)', text)
    ]
    stacks = calls[0] + calls[1], calls[2] + calls[3]
    swapped = re.sub(b"|".join(map(re.escape, stacks)), lambda match: stacks[match[0] == stacks[0]], data)
    summed = [11 * n for n in range(1, 9)] + list(range(9, 33))
    (tmp_path / "other.raw").write_bytes(swapped)
    for arguments in (lambda: write(tmp_path, once, data + swapped)), (lambda:
                                                                       ("other.raw", *write(tmp_path, once, data))):
        contexts = contexts_of(perfreel, *arguments()).values()
        assert [(each["TotalSize"], each["AccessHistogramValues"]) for each in contexts] == [([896], summed)] * 2


def test_runs_at_other_addresses_merge(perfreel, tmp_path, once):
    data = raw(once, "v5")
    start, end, base = struct.unpack_from("<3Q", data, 56)
    words = struct.unpack(f"<{len(data) // 8}Q", data)
    moved = struct.pack(f"<{len(words)}Q", *(word + 0x100000 if base <= word <= end else word for word in words))
    assert struct.pack("<Q", start) not in moved
    contexts = contexts_of(perfreel, *write(tmp_path, once, data + moved, "v5")).values()
    assert [each["TotalSize"] for each in contexts] == [[1280], [512]]


def test_threads_libraries_and_no_frame_of_the_runtime(perfreel, once):
    folded = perfreel.folded(once(threaded) / "app.memprofraw")
    assert [stack for stack in folded if re.search("memprof|intercept|operator new", stack, re.I)] == []
    assert own_stacks(folded)["main;from_library(int)"] == 1000
    assert sum(weight for stack, weight in folded.items() if stack.endswith("app::work(void*)")) == 411


def test_a_stack_that_the_runtime_cut_is_marked(perfreel, tmp_path):
    support.require("clang-19")
    source = ("void *malloc(unsigned long); void *down(int n) { return n ? down(n - 1) : malloc(8); } int main() "
              "{ return !down(50); }")
    support.run("clang-19", *FLAGS, "-O0", "-xc", "-", "-o", "deep", input=source, cwd=tmp_path)
    for options, root in [("", "[truncated]"), (":malloc_context_size=255", "main")]:
        support.run("sh", "-c", f"MEMPROF_OPTIONS=log_path=stdout{options} ./deep > deep.memprofraw", cwd=tmp_path)
        assert f";{root};down;" in next(stack for stack in perfreel.folded("deep.memprofraw") if "down" in stack)


def test_program_is_found_beside_the_profile(perfreel, once):
    assert perfreel.folded(path_of(once, "v4", ".memprofraw")) == perfreel.folded(*given(once, "v4"))


def test_program_is_checked_by_build_id(perfreel, tmp_path, once):
    build_id = re.search(r"BuildId: (\w+)", path_of(once, "v4", ".txt").read_text())[1]
    for arguments, status in (write(tmp_path, once, raw(once, "v4"), "v5"), "mismatch"), (["heap.raw"], "missing"):
        summary = perfreel.summary(*arguments)
        assert status in [each["status"] for each in summary["binaries"] if each["build_id"] == build_id]
        assert "small" not in "".join(perfreel.folded(*arguments))


def test_default_output_is_the_flame_graph(perfreel, tmp_path, once):
    assert "no times" not in perfreel(*given(once, "v5")).stderr
    assert "use_block" in (tmp_path / "v5.svg").read_text()


def test_manual(tmp_path):
    support.require("clang-19")
    shutil.copy(support.TESTDATA / "memprof/heap.c", tmp_path)
    assert re.search(r"528 .*large", run_examples("perfreel-memprof.7", tmp_path))
    assert "TotalSize: 640" in (tmp_path / "heap.yaml").read_text()
    assert "small" in (tmp_path / "heap.svg").read_text()


def test_other_inputs_have_no_allocations(perfreel, tmp_path):
    log = Log(10)
    log.sample(1, 100001, 0, [1])
    (tmp_path / "log.pmc").write_bytes(bytes(log))
    assert "no MemProf profile" in perfreel("log.pmc", "-o", "log.yaml", status=1).stderr
    assert "does not apply" in perfreel("log.pmc", "--weight", "bytes", status=2).stderr


def test_pprof_and_functions(perfreel, tmp_path, once):
    assert re.search(r"640 .*small", perfreel(*given(once, "v5"), "-o", "functions:-").stdout)
    support.require("go")
    perfreel(*given(once, "v5"), "-o", "heap.pprof")
    top = support.run("go", "tool", "pprof", "-top", "-unit=B", "-nodefraction=0", tmp_path / "heap.pprof")
    assert re.search(r"640B .* small", top)


def test_timeline_is_refused(perfreel, tmp_path, once):
    for output in "heap.pftrace", "heap.json":
        assert re.search("folded.*flamegraph.*memprof", perfreel(*given(once, "v5"), "-o", output, status=1).stderr)
        assert not (tmp_path / output).exists()


def test_other_versions_are_refused(perfreel, tmp_path, once):
    for version in 2, 6:
        data = raw(once)[:8] + struct.pack("<Q", version) + raw(once)[16:]
        for profiles in data, raw(once) + data:
            assert f"version {version}" in perfreel(*write(tmp_path, once, profiles), status=1).stderr


def test_names_stay_text(perfreel, tmp_path, once):
    name = 'a: "b"\n- c'
    shutil.copy(path_of(once, "v5"), tmp_path / name)
    text = perfreel(path_of(once, "v5", ".memprofraw"), "--binary", name, "-o", "memprof:-").stdout
    assert json.loads(re.search(r'"main"\n +Program: (.*)', text)[1]) == 'a: "b"\\x0a- c'


def test_cut_profile_keeps_its_amounts(perfreel, tmp_path, once):
    arguments = write(tmp_path, once, raw(once)[:-20])
    assert sum(perfreel.folded(*arguments).values()) == sum(perfreel.folded(*given(once, "v5-histogram")).values())
    assert f"offset {len(raw(once)) - 20}" in perfreel.summary(*arguments)["warnings"][0]["message"]


def test_damage_does_not_cost_other_profiles(perfreel, tmp_path, once):
    data = raw(once)
    for damaged in b"the program's output\n" + data, data + b"more of it\n", data[:100] + data, data + data[:20]:
        assert contexts_of(perfreel, *write(tmp_path, once,
                                            damaged)) == contexts_of(perfreel, *given(once, "v5-histogram"))
        assert "damaged_input" in perfreel.warning_codes(*write(tmp_path, once, damaged))


def test_scrambled_profiles_end_cleanly(perfreel, tmp_path, once):
    dice = random.Random(1)
    for name in PROFILES * 4:
        data = bytearray(raw(once, name))
        for _ in range(6):
            data[dice.randrange(16, len(data))] = dice.choice([0, 0xFF, 0x7F])
        assert perfreel.summary(*write(tmp_path, once, raw(once, name) + data, name))["samples"] >= 2
