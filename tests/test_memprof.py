"""LLVM MemProf raw profiles, judged by llvm-profdata."""
import gzip
import json
import random
import re
import shutil
import struct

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
        frames = [dict(re.findall(r'(\w+): "?([^"\n]*)', "SymbolName: " + frame))
                  for frame in stack.split("SymbolName: ")[1:]]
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


@support.fixture
def unpacked(folder):
    for path in (support.TESTDATA / "memprof").glob("*.gz"):
        (folder / path.stem).write_bytes(gzip.decompress(path.read_bytes()))


@support.fixture
def built(folder, name):
    support.require("clang-19", "llvm-profdata-19")
    support.run("clang-19", *FLAGS, "-mllvm", "-memprof-histogram", "-mllvm", "-memprof-use-callbacks=true",
                support.TESTDATA / "memprof/heap.c", "-o", name, cwd=folder)
    support.run("sh", "-c", f"MEMPROF_OPTIONS=log_path=stdout ./{name} > {name}.memprofraw", cwd=folder)
    (folder / f"{name}.txt").write_text(shown_by_llvm(folder / f"{name}.memprofraw", folder / name))


def shown_by_llvm(profile, program):
    support.require("llvm-profdata-19")
    return support.run("llvm-profdata-19", "show", "--memory", profile, "--profiled-binary", program)


def path_of(name, suffix=""):
    return (built(name) if name == "v4-histogram" else unpacked()) / (name + suffix)


def given(name):
    return path_of(name, ".memprofraw"), "--binary", path_of(name)


@support.fixture
def threaded(folder):
    support.require("clang++-19")
    (folder / "app.cc").write_text(THREADED)
    (folder / "part.cc").write_text("int *from_library(int count) { return new int[count]; }")
    support.run("clang++-19", *FLAGS, "-shared", "-fPIC", "part.cc", "-o", "libpart.so", cwd=folder)
    support.run("clang++-19", *FLAGS, "app.cc", "-L.", "-lpart", "-Wl,-rpath,$ORIGIN", "-o", "app", cwd=folder)
    support.run("sh", "-c", "MEMPROF_OPTIONS=log_path=stdout ./app > app.memprofraw", cwd=folder)


class Memprof(support.Case):
    def contexts(self, *arguments):
        return parse_contexts(self.perfreel(*arguments, "--no-demangle", "-o", "memprof:-").stdout)

    def write(self, data, program="v5-histogram"):
        (self.folder / "heap.raw").write_bytes(data)
        return "heap.raw", "--binary", path_of(program)

    def raw(self, name="v5-histogram"):
        return path_of(name, ".memprofraw").read_bytes()

    def test_every_field_is_that_of_llvm_profdata(self):
        for name in PROFILES:
            with self.subTest(name):
                expected = parse_contexts(path_of(name, ".txt").read_text())
                self.assertEqual([len(fields) for fields in expected.values()], [27, 27])
                self.assertEqual(self.contexts(*given(name)), expected)

    def test_weights(self):
        for name in PROFILES:
            for weight, small, large in (None, 640, 256), ("allocations", 10, 1), ("accesses", 360, 528):
                with self.subTest(name, weight=weight):
                    folded = self.folded(*given(name), *(["--weight", weight] if weight else []))
                    self.assertEqual(own_stacks(folded), {"main;small;use_block": small, "main;large;use_block": large})

    def test_histogram_counts_each_word(self):
        for name in "v4-histogram", "v5-histogram":
            self.assertEqual([fields["AccessHistogramValues"] for fields in self.contexts(*given(name)).values()],
                             [list(range(10, 90, 10)), list(range(1, 33))])

    def test_large_counts_of_version_5_are_scaled(self):
        data = self.raw().replace(struct.pack("<2H", 70, 80), struct.pack("<2H", 70, 0x3801))
        small, _ = self.contexts(*self.write(data)).values()
        self.assertEqual(small["AccessHistogramValues"][-1], 0x801 << 3)

    def test_merging_agrees_with_llvm_profdata(self):
        arguments = self.write(self.raw("v4") * 3, "v4")
        shown = shown_by_llvm(self.folder / "heap.raw", path_of("v4"))
        self.assertEqual(self.contexts(*arguments), parse_contexts(shown))

    def test_merging_sums_histograms_and_keeps_the_longer(self):
        data = self.raw()
        text = self.perfreel(*given("v5-histogram"), "-o", "memprof:-").stdout
        calls = [struct.pack("<Q", int(address, 16))
                 for address in re.findall(r'"(?:use_block|main)"\n.*\n +Address: (.*)', text)]
        stacks = calls[0] + calls[1], calls[2] + calls[3]
        swapped = re.sub(b"|".join(map(re.escape, stacks)), lambda match: stacks[match[0] == stacks[0]], data)
        summed = [11 * n for n in range(1, 9)] + list(range(9, 33))
        (self.folder / "other.raw").write_bytes(swapped)
        for arguments in (lambda: self.write(data + swapped)), (lambda: ("other.raw", *self.write(data))):
            contexts = self.contexts(*arguments()).values()
            self.assertEqual([(each["TotalSize"], each["AccessHistogramValues"]) for each in contexts],
                             [([896], summed)] * 2)

    def test_runs_at_other_addresses_merge(self):
        data = self.raw("v5")
        start, end, base = struct.unpack_from("<3Q", data, 56)
        words = struct.unpack(f"<{len(data) // 8}Q", data)
        moved = struct.pack(f"<{len(words)}Q", *(word + 0x100000 if base <= word <= end else word for word in words))
        self.assertNotIn(struct.pack("<Q", start), moved)
        contexts = self.contexts(*self.write(data + moved, "v5")).values()
        self.assertEqual([each["TotalSize"] for each in contexts], [[1280], [512]])

    def test_threads_libraries_and_no_frame_of_the_runtime(self):
        folded = self.folded(threaded() / "app.memprofraw")
        self.assertEqual([stack for stack in folded if re.search("memprof|intercept|operator new", stack, re.I)], [])
        self.assertEqual(own_stacks(folded)["main;from_library(int)"], 1000)
        self.assertEqual(sum(weight for stack, weight in folded.items() if stack.endswith("app::work(void*)")), 411)

    def test_a_stack_that_the_runtime_cut_is_marked(self):
        support.require("clang-19")
        source = "void *malloc(unsigned long); void *down(int n) { return n ? down(n - 1) : malloc(8); } int main() { return !down(50); }"
        support.run("clang-19", *FLAGS, "-O0", "-xc", "-", "-o", "deep", input=source, cwd=self.folder)
        for options, root in [("", "[truncated]"), (":malloc_context_size=255", "main")]:
            support.run("sh", "-c", f"MEMPROF_OPTIONS=log_path=stdout{options} ./deep > deep.memprofraw", cwd=self.folder)
            self.assertIn(f";{root};down;", next(stack for stack in self.folded("deep.memprofraw") if "down" in stack))

    def test_program_is_found_beside_the_profile(self):
        self.assertEqual(self.folded(path_of("v4", ".memprofraw")), self.folded(*given("v4")))

    def test_program_is_checked_by_build_id(self):
        build_id = re.search(r"BuildId: (\w+)", path_of("v4", ".txt").read_text())[1]
        for arguments, status in (self.write(self.raw("v4"), "v5"), "mismatch"), (["heap.raw"], "missing"):
            summary = self.summary(*arguments)
            self.assertIn(status, [each["status"] for each in summary["binaries"] if each["build_id"] == build_id])
            self.assertNotIn("small", "".join(self.folded(*arguments)))

    def test_default_output_is_the_flame_graph(self):
        self.assertNotIn("no times", self.perfreel(*given("v5")).stderr)
        self.assertIn("use_block", (self.folder / "v5.svg").read_text())

    def test_manual(self):
        support.require("clang-19")
        shutil.copy(support.TESTDATA / "memprof/heap.c", self.folder)
        self.assertRegex(run_examples("perfreel-memprof.7", self.folder), r"528 .*large")
        self.assertIn("TotalSize: 640", (self.folder / "heap.yaml").read_text())
        self.assertIn("small", (self.folder / "heap.svg").read_text())

    def test_other_inputs_have_no_allocations(self):
        log = Log(10)
        log.sample(1, 100001, 0, [1])
        (self.folder / "log.pmc").write_bytes(bytes(log))
        self.assertIn("no MemProf profile", self.perfreel("log.pmc", "-o", "log.yaml", status=1).stderr)
        self.assertIn("does not apply", self.perfreel("log.pmc", "--weight", "bytes", status=2).stderr)

    def test_pprof_and_functions(self):
        self.assertRegex(self.perfreel(*given("v5"), "-o", "functions:-").stdout, r"640 .*small")
        support.require("go")
        self.perfreel(*given("v5"), "-o", "heap.pprof")
        top = support.run("go", "tool", "pprof", "-top", "-unit=B", "-nodefraction=0", self.folder / "heap.pprof")
        self.assertRegex(top, r"640B .* small")

    def test_timeline_is_refused(self):
        for output in "heap.pftrace", "heap.json":
            self.assertRegex(self.perfreel(*given("v5"), "-o", output, status=1).stderr, "folded.*flamegraph.*memprof")
            self.assertFalse((self.folder / output).exists())

    def test_other_versions_are_refused(self):
        for version in 2, 6:
            data = self.raw()[:8] + struct.pack("<Q", version) + self.raw()[16:]
            for profiles in data, self.raw() + data:
                self.assertIn(f"version {version}", self.perfreel(*self.write(profiles), status=1).stderr)

    def test_names_stay_text(self):
        name = 'a: "b"\n- c'
        shutil.copy(path_of("v5"), self.folder / name)
        text = self.perfreel(path_of("v5", ".memprofraw"), "--binary", name, "-o", "memprof:-").stdout
        self.assertEqual(json.loads(re.search(r'"main"\n +Program: (.*)', text)[1]), 'a: "b"\\x0a- c')

    def test_cut_profile_keeps_its_amounts(self):
        arguments = self.write(self.raw()[:-20])
        self.assertEqual(sum(self.folded(*arguments).values()), sum(self.folded(*given("v5-histogram")).values()))
        self.assertIn(f"offset {len(self.raw()) - 20}", self.summary(*arguments)["warnings"][0]["message"])

    def test_damage_does_not_cost_other_profiles(self):
        data = self.raw()
        for damaged in b"the program's output\n" + data, data + b"more of it\n", data[:100] + data, data + data[:20]:
            self.assertEqual(self.contexts(*self.write(damaged)), self.contexts(*given("v5-histogram")))
            self.assertIn("damaged_input", self.warning_codes(*self.write(damaged)))

    def test_scrambled_profiles_end_cleanly(self):
        dice = random.Random(1)
        for name in PROFILES * 4:
            data = bytearray(self.raw(name))
            for _ in range(6):
                data[dice.randrange(16, len(data))] = dice.choice([0, 0xFF, 0x7F])
            self.assertGreaterEqual(self.summary(*self.write(self.raw(name) + data, name))["samples"], 2)
