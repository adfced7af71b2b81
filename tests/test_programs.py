"""Finding the recorded programs, and naming their functions."""
import json
import re
import shutil
import types

import pytest

from support import TESTDATA, assert_loads_in_perfetto, assert_same, require, run
from support.simulated import simulate

DEMO = TESTDATA / "demo"
SOURCE = """
#include <cstdio>
namespace shop { struct Till { __attribute__((noinline)) int add(int); }; }
static inline __attribute__((always_inline)) int twice(int n) { return puts("") + 2 * n; }
int shop::Till::add(int n) { return twice(n) + 1; }
int main(int count, char **) { return shop::Till().add(count) == 0; }
"""


def shop(folder):
    """A recording whose program is no longer where it was, but beside it as `moved`."""
    require("g++")
    run("g++", "-xc++", "-O1", "-g", "-Wl,-z,lazy", "-o", folder / "shop", "-", input=SOURCE)
    simulate(folder, "shop", [folder / "shop"])
    (folder / "shop").rename(folder / "moved")


# Programs


@pytest.fixture
def moved_shop(once):
    recording, program = once(shop) / "shop.data", once(shop) / "moved"
    return types.SimpleNamespace(recording=recording, program=program)


def status(perfreel, moved_shop, *arguments):
    return next(binary for binary in perfreel.summary(moved_shop.recording, *arguments)["binaries"]
                if binary["path"].endswith("/shop"))


def has_stack(perfreel, moved_shop, end, *arguments):
    return any(stack.endswith(end) for stack in perfreel.folded(moved_shop.recording, "--weight=calls", *arguments))


def by_build_id(perfreel, moved_shop, folder, suffix):
    build_id = status(perfreel, moved_shop)["build_id"]
    path = perfreel.folder / folder / ".build-id" / build_id[:2] / (build_id[2:] + suffix)
    path.parent.mkdir(parents=True)
    return path


def test_a_missing_program_is_named_with_its_share_and_a_remedy(perfreel, moved_shop):
    assert status(perfreel, moved_shop)["status"] == "missing"
    assert re.search(r"/shop \([\d.]+% .*--binary", perfreel(moved_shop.recording).stderr)


def test_by_build_id_whatever_its_name(perfreel, moved_shop):
    assert has_stack(perfreel, moved_shop, "main;shop::Till::add(int)", "--binary", moved_shop.program)
    assert has_stack(perfreel, moved_shop, "main;_ZN4shop4Till3addEi", "--binary", moved_shop.program, "--no-demangle")


def test_in_perfs_cache(perfreel, moved_shop):
    shutil.copy(moved_shop.program, by_build_id(perfreel, moved_shop, ".debug", "/elf"))
    assert status(perfreel, moved_shop)["status"] == "found"


def test_a_rebuilt_program_is_not_used(perfreel, tmp_path, moved_shop):
    run("g++", "-xc++", "-O2", "-o", tmp_path / "shop", "-", input=SOURCE)
    assert status(perfreel, moved_shop, "--binary=shop")["status"] == "mismatch"
    assert "mismatched_binary" in perfreel.warning_codes(moved_shop.recording, "--binary=shop")


def test_stripped_and_then_with_its_debug_file(perfreel, tmp_path, moved_shop):
    run("objcopy", "--only-keep-debug", moved_shop.program, tmp_path / "shop.debug")
    run("objcopy", "--strip-all", moved_shop.program, tmp_path / "bare")
    start = next(line.split()[0] for line in run("nm", moved_shop.program).splitlines() if "Till3add" in line)
    assert status(perfreel, moved_shop, "--binary=bare")["status"] == "no-symbols"
    assert has_stack(perfreel, moved_shop, f";shop+{int(start, 16):#x}", "--binary=bare")

    shutil.copy(tmp_path / "shop.debug", by_build_id(perfreel, moved_shop, "debug", ".debug"))
    assert has_stack(perfreel, moved_shop, "add(int)", "--binary=bare", "--debug-dir=debug")
    run("objcopy", "--add-gnu-debuglink=shop.debug", "bare", "linked", cwd=tmp_path)
    assert has_stack(perfreel, moved_shop, "add(int)", "--binary=linked")


def test_stubs_are_hidden_unless_asked_for(perfreel, moved_shop):
    assert not has_stack(perfreel, moved_shop, "@plt", "--binary", moved_shop.program)
    assert has_stack(perfreel, moved_shop, "add(int);puts@plt", "--binary", moved_shop.program, "--show-stubs")


def test_inlined_functions_on_request(perfreel, moved_shop):
    stacks = [
        perfreel.folded(moved_shop.recording, "--binary", moved_shop.program, "--weight=instructions", *flag)
        for flag in ([], ["--inline"])
    ]
    assert [any(";shop::Till::add(int);twice" in stack and "puts" in stack for stack in each)
            for each in stacks] == [False, True]
    assert_same(*(sum(each.values()) for each in stacks))


def test_symfs_is_not_left(perfreel, tmp_path, moved_shop):
    (tmp_path / "root").mkdir()
    (tmp_path / "root/demo").symlink_to(DEMO / "demo")
    assert "nothing to convert" in perfreel(DEMO / "demo.data", "--symfs=root", status=1).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["root"]


# Demo


def test_converts_to_its_true_counts(perfreel, tmp_path):
    assert "ui.perfetto.dev" in perfreel(DEMO / "demo.data", "--symfs", DEMO).stderr
    summary, truth = perfreel.summary(DEMO / "demo.data", "--symfs", DEMO), json.loads(
        (DEMO / "demo.data.totals").read_text())
    assert_same(*([counts[key] for key in ["instructions", "calls", "returns"]] for counts in (summary, truth)))
    assert summary["warnings"] == []
    assert {piece.program for piece in perfreel.slices(DEMO / "demo.data", "--symfs", DEMO)
            if piece.name == "serve"} == {"demo"}
    assert_loads_in_perfetto(tmp_path / "demo.pftrace")
