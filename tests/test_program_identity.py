"""Whether a file is the program that ran, and whether its debug info is read or its loss reported."""
import os
import re
import shutil

import pytest

from support import require, run
from support.sampled import Recording

SOURCE = """
volatile long sum;
#ifdef LATER
__attribute__((noinline)) void innocent(void) { for (int i = 0; i < 9; i++) sum = sum * 1000003 + 77777777; sum--; }
#endif
static inline __attribute__((always_inline)) void inner(long n) { for (long i = 0; i < n; i++) sum += i * i; }
__attribute__((noinline)) void leaf(long n) { inner(n); sum++; }
int main(void) { for (int i = 0; i < 40; i++) leaf(1000000); return 0; }
"""
BASE = 0x400000


def build(path, *flags):
    require("gcc", "objdump")
    path.with_suffix(".c").write_text(SOURCE)
    run("gcc", "-O1", "-g", "-no-pie", "-fno-toplevel-reorder", path.with_suffix(".c"), "-o", path, *flags,
        cwd=path.parent)
    return path


def instructions(program, function):
    listing = run("objdump", f"--disassemble={function}", "--no-show-raw-insn", program)
    return [(int(address, 16), text) for address, text in re.findall(r"^ +(\w+):\t(.*)", listing, re.M)]


def sampled(perfreel, program):
    """A recording without build ids, with a sample at each instruction of leaf()."""
    main = instructions(program, "main")
    caller = next(main[i + 1][0] for i, (_, text) in enumerate(main) if "<leaf>" in text)
    recording = Recording()
    recording.map(str(program), BASE + 0x1000, 0x1000, 0x1000)
    for tick, (address, _) in enumerate(instructions(program, "leaf")):
        recording.add(10**9 + tick * 10**6, address, caller)
    recording.write(perfreel.folder / "perf.data")


@pytest.fixture
def app(perfreel):
    program = build(perfreel.folder / "app")
    sampled(perfreel, program)
    return program


def status(perfreel, *arguments):
    return perfreel.summary(*arguments)["binaries"][0]["status"]


def has_inlined_frame(perfreel, *arguments):
    return any(stack.endswith("main;leaf;inner") for stack in perfreel.folded(*arguments))


def test_a_rebuilt_program_is_a_mismatch_whatever_its_date(perfreel, app):
    os.utime(build(app, "-DLATER"), (0, 0))
    done = perfreel("--strict", "-ofolded:-", status=3)
    assert "innocent" not in done.stdout and "does not fit" in done.stderr
    assert status(perfreel) == "mismatch"


def test_bare_addresses_in_text_are_a_test_too(perfreel, app):
    lines = [f"app 7 1.000000: PERF_RECORD_MMAP2 7/7: [0x401000(0x1000) @ 0x1000 00:00 0 0]: r-xp {app}"]
    lines += [
        f"app 7 1.0000{tick}: 1000 cpu-clock: {address:16x}"
        for tick, (address, _) in enumerate(instructions(app, "leaf"), 10)]
    (perfreel.folder / "text").write_text("\n".join(lines) + "\n")
    assert status(perfreel, "text") == "found"
    build(app, "-DLATER")
    assert status(perfreel, "text") == "mismatch"


def test_the_search_goes_on_past_a_build_that_does_not_fit(perfreel, app):
    (perfreel.folder / "new").mkdir()
    build(perfreel.folder / "new/app", "-DLATER")
    assert has_inlined_frame(perfreel, "--binary=new/app")
    assert "new/app was not used: it does not fit" in perfreel("--binary=new/app").stderr


def test_a_faithful_copy_is_used_without_a_warning(perfreel, app):
    shutil.copy(app, perfreel.folder / "copy")
    os.replace(perfreel.folder / "copy", app)
    os.utime(perfreel.folder / "perf.data", (0, 0))
    assert perfreel.warning_codes("--strict") == []


def test_a_program_that_is_rebuilt_during_the_recording_is_two(perfreel, app, perf_record):
    build(perfreel.folder / "later", "-DLATER")
    perf_record("-z", "-g", command=["sh", "-c", f"{app}; mv {app.with_name('later')} {app}; {app}"])
    binaries = perfreel.summary()["binaries"]
    assert sorted(binary["status"] for binary in binaries if binary["path"] == str(app)) == ["found", "mismatch"]
    assert not any("innocent" in stack for stack in perfreel.folded())


def test_a_binary_that_matches_nothing_is_reported(perfreel, app):
    shutil.copy("/bin/sh", perfreel.folder / "other")
    assert perfreel.warning_codes("--binary=other", "--binary=app") == ["unusable_file"]


def test_a_file_that_cannot_be_read_is_not_missing(perfreel, app):
    app.write_text("version https://git-lfs.github.com/spec/v1\n")
    assert status(perfreel) == "unreadable"
    assert "is not an ELF file" in perfreel().stderr
    app.unlink()
    app.symlink_to(app)
    assert "cannot be opened: Too many levels" in perfreel().stderr


def test_an_absolute_link_under_a_symfs_keeps_the_debug_info(perfreel, app):
    link = perfreel.folder / f"root{app}"
    link.parent.mkdir(parents=True)
    link.symlink_to("/real")
    app.rename(perfreel.folder / "root/real")
    (perfreel.folder / "empty").mkdir()
    assert has_inlined_frame(perfreel, "--symfs=empty", "--symfs=root")


@pytest.mark.parametrize("method", ["zlib", "zlib-gnu", "zstd"])
def test_compressed_debug_info_is_read(perfreel, app, method):
    if method not in run("objcopy", "--help"):
        pytest.skip(f"objcopy has no {method}")
    run("objcopy", f"--compress-debug-sections={method}", app)
    assert has_inlined_frame(perfreel, "--strict")


@pytest.mark.parametrize("flags", [[], ["-gz"]])
def test_damaged_debug_info_is_reported(perfreel, app, flags):
    build(app, *flags)
    offset = int(re.search(r"\.debug_info +\w+ +\w+ (\w+)", run("readelf", "-SW", app))[1], 16)
    with open(app, "r+b") as file:
        file.seek(offset)
        file.write(b"\xf7\xff\xff\xff" * 8)
    assert perfreel.warning_codes() == ["missing_debug_info"]
    perfreel("--strict", status=3)
    perfreel("--strict", "--no-inline")


def test_a_debug_file_of_another_build_is_reported(perfreel, app):
    debug = app.with_suffix(".debug")
    run("objcopy", "--only-keep-debug", app, debug)
    run("objcopy", "--strip-debug", f"--add-gnu-debuglink={debug}", app)
    assert has_inlined_frame(perfreel, "--strict")
    run("objcopy", "--only-keep-debug", build(perfreel.folder / "later", "-DLATER"), debug)
    assert "app.debug is of another build" in perfreel("--strict", status=3).stderr


@pytest.mark.parametrize("flags, name", [([], "[vdso]"), (["-m32"], "[vdso32]")])
def test_a_vdso_at_a_low_address_has_the_width_of_its_process(perfreel, flags, name):
    require("gcc")
    run("gcc", *flags, "-nostdlib", "-static", "-xassembler", "-", "-o", perfreel.folder / "app",
        input=".globl _start\n_start: nop\n")
    recording = Recording()
    recording.map(str(perfreel.folder / "app"), 0x200000, 0x1000, 0x1000)
    recording.map("[vdso]", 0x300000, 0x2000, 0)
    recording.add(10**9, 0x300800)
    recording.write(perfreel.folder / "perf.data")
    assert perfreel.summary()["binaries"][0]["path"] == name
