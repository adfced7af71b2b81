"""Finding the recorded programs, and naming their functions."""
import json
import shutil

from support import TESTDATA, Case, fixture, require, run
from support.simulated import simulate

DEMO = TESTDATA / "demo"
SOURCE = """
#include <cstdio>
namespace shop { struct Till { __attribute__((noinline)) int add(int); }; }
static inline __attribute__((always_inline)) int twice(int n) { return puts("") + 2 * n; }
int shop::Till::add(int n) { return twice(n) + 1; }
int main(int count, char **) { return shop::Till().add(count) == 0; }
"""


@fixture
def shop(folder):
    """A recording whose program is no longer where it was, but beside it as `moved`."""
    require("g++")
    run("g++", "-xc++", "-O1", "-g", "-Wl,-z,lazy", "-o", folder / "shop", "-", input=SOURCE)
    simulate(folder, "shop", [folder / "shop"])
    (folder / "shop").rename(folder / "moved")


class Programs(Case):
    def setUp(self):
        super().setUp()
        self.recording, self.program = shop() / "shop.data", shop() / "moved"

    def status(self, *arguments):
        return next(binary for binary in self.summary(self.recording, *arguments)["binaries"] if binary["path"].endswith("/shop"))

    def has_stack(self, end, *arguments):
        return any(stack.endswith(end) for stack in self.folded(self.recording, "--weight=calls", *arguments))

    def by_build_id(self, folder, suffix):
        build_id = self.status()["build_id"]
        path = self.folder / folder / ".build-id" / build_id[:2] / (build_id[2:] + suffix)
        path.parent.mkdir(parents=True)
        return path

    def test_a_missing_program_is_named_with_its_share_and_a_remedy(self):
        self.assertEqual(self.status()["status"], "missing")
        self.assertRegex(self.perfreel(self.recording).stderr, r"/shop \([\d.]+% .*--binary")

    def test_by_build_id_whatever_its_name(self):
        self.assertTrue(self.has_stack("main;shop::Till::add(int)", "--binary", self.program))
        self.assertTrue(self.has_stack("main;_ZN4shop4Till3addEi", "--binary", self.program, "--no-demangle"))

    def test_in_perfs_cache(self):
        shutil.copy(self.program, self.by_build_id(".debug", "/elf"))
        self.assertEqual(self.status()["status"], "found")

    def test_a_rebuilt_program_is_not_used(self):
        run("g++", "-xc++", "-O2", "-o", self.folder / "shop", "-", input=SOURCE)
        self.assertEqual(self.status("--binary=shop")["status"], "mismatch")
        self.assertIn("mismatched_binary", self.warning_codes(self.recording, "--binary=shop"))

    def test_stripped_and_then_with_its_debug_file(self):
        run("objcopy", "--only-keep-debug", self.program, self.folder / "shop.debug")
        run("objcopy", "--strip-all", self.program, self.folder / "bare")
        start = next(line.split()[0] for line in run("nm", self.program).splitlines() if "Till3add" in line)
        self.assertEqual(self.status("--binary=bare")["status"], "no-symbols")
        self.assertTrue(self.has_stack(f";shop+{int(start, 16):#x}", "--binary=bare"))

        shutil.copy(self.folder / "shop.debug", self.by_build_id("debug", ".debug"))
        self.assertTrue(self.has_stack("add(int)", "--binary=bare", "--debug-dir=debug"))
        run("objcopy", "--add-gnu-debuglink=shop.debug", "bare", "linked", cwd=self.folder)
        self.assertTrue(self.has_stack("add(int)", "--binary=linked"))

    def test_stubs_are_hidden_unless_asked_for(self):
        self.assertFalse(self.has_stack("@plt", "--binary", self.program))
        self.assertTrue(self.has_stack("add(int);puts@plt", "--binary", self.program, "--show-stubs"))

    def test_inlined_functions_on_request(self):
        stacks = [self.folded(self.recording, "--binary", self.program, "--weight=instructions", *flag) for flag in ([], ["--inline"])]
        self.assertEqual([any(";shop::Till::add(int);twice" in stack and "puts" in stack for stack in each) for each in stacks], [False, True])
        self.assertEqual(*(sum(each.values()) for each in stacks))

    def test_symfs_is_not_left(self):
        (self.folder / "root").mkdir()
        (self.folder / "root/demo").symlink_to(DEMO / "demo")
        self.assertIn("nothing to convert", self.perfreel(DEMO / "demo.data", "--symfs=root", status=1).stderr)
        self.assertEqual([path.name for path in self.folder.iterdir()], ["root"])


class Demo(Case):
    def test_converts_to_its_true_counts(self):
        self.assertIn("ui.perfetto.dev", self.perfreel(DEMO / "demo.data", "--symfs", DEMO).stderr)
        summary, truth = self.summary(DEMO / "demo.data", "--symfs", DEMO), json.loads((DEMO / "demo.data.totals").read_text())
        self.assertEqual(*([counts[key] for key in ["instructions", "calls", "returns"]] for counts in (summary, truth)))
        self.assertEqual(summary["warnings"], [])
        self.assertEqual({piece.program for piece in self.slices(DEMO / "demo.data", "--symfs", DEMO) if piece.name == "serve"}, {"demo"})
        self.assert_loads_in_perfetto(self.folder / "demo.pftrace")
