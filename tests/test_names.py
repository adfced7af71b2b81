"""Names from elsewhere than a symbol table, and the spellings of other languages."""
import gzip
import lzma
import os
import re

import pytest

from support import require, run, simpleperf
from support.sampled import KERNEL, Recording

GO = """package main
var sum int
func inner(i int) { sum += i * i }
func middle(i int) { inner(i); sum++ }
//go:noinline
func spin(n int) { for i := 0; i < n; i++ { middle(i) } }
func main() { spin(sum + 9) }
"""


def sample_each(perfreel, program, addresses, path="/opt/app"):
    """A recording with a sample at each of the linker's addresses, and no build id."""
    recording = Recording()
    for offset, address, size in re.findall(r"LOAD +(\w+) (\w+) \w+ (\w+) \w+ R E", run("readelf", "-lW", program)):
        recording.map(path, int(address, 16), int(size, 16), int(offset, 16))
    for tick, address in enumerate(addresses):
        recording.add(10**9 + tick * 10**7, address)
    recording.write(perfreel.folder / "perf.data")


def make_go(folder, mode):
    require("go", "strip")
    (folder / "main.go").write_text(GO)
    run("go", "build", f"-ldflags=-linkmode={mode}", "-o", "full", "main.go", cwd=folder,
        env=os.environ | {"GOCACHE": os.environ.get("GOCACHE", str(folder.parent / "go-cache"))})
    run("strip", "full", "-o", "app", cwd=folder)


@pytest.mark.parametrize("mode", ["internal", "external"])
def test_stripped_go_has_the_names_and_inlined_frames_of_its_dwarf(perfreel, once, mode):
    folder = once(make_go, mode)
    listing = run("objdump", "--disassemble=main.spin", "--no-show-raw-insn", folder / "full")
    addresses = [int(address, 16) for address in re.findall(r"^ +(\w+):\t", listing, re.M)]
    sample_each(perfreel, folder / "full", addresses, "/opt/full")
    expected = perfreel.folded("--binary", folder / "full")
    lines = perfreel("--binary", folder / "full", "-olines:-").stdout
    sample_each(perfreel, folder / "app", addresses)
    assert perfreel.folded("--binary", folder / "app") == expected
    assert "app;main.spin;main.middle;main.inner" in expected
    assert perfreel("--binary", folder / "app", "-olines:-").stdout == lines
    assert "func inner(i int)" in lines
    spin = perfreel.slices("--binary", folder / "app")[0]
    assert (spin.args["file"], spin.args["line"]) == (str(folder / "main.go"), 6)


@pytest.mark.parametrize("compiler, flags", [("gcc", ["-static"]), ("aarch64-linux-gnu-gcc", []),
                                             ("aarch64-linux-gnu-gcc", ["-static"])])
def test_plt_entries_have_their_callees_names(perfreel, compiler, flags):
    require(compiler)
    program = perfreel.folder / "app"
    run(compiler, *flags, "-fno-builtin", "-xc", "-", "-o", program,
        input="#include <string.h>\nint main(int n, char **w) { return strlen(*w) + !memchr(*w, 1, n); }")
    listing = run(compiler.replace("gcc", "objdump"), "--disassemble=main", program)
    sample_each(perfreel, program, [int(target, 16) for target in re.findall(r"\t(?:call|bl)\s+(\w+)", listing)])
    assert set(perfreel.folded("--binary=app")) == {"app;strlen@plt", "app;memchr@plt"}


@pytest.mark.parametrize("symbol, frames", [
    ("camlShop__total_81", "Shop.total"),
    ("camlStdlib__List.map_482", "Stdlib.List.map"),
    ("camlShop__fun_907", "Shop.fun_907"),
    ("camlShop__$3e$3e$3d_12", "Shop.>>="),
    ("caml_call_gc", "caml_call_gc"),
    ("_D4shop5totalFlZv", "shop.total(long)"),
    ("_DYNAMIC", "_DYNAMIC"),
    ("_$LT$a..B$u20$as$u20$c..D$GT$::f::h0123456789abcdef", "<a::B as c::D>::f"),
    ("run::_$u7b$$u7b$closure$u7d$$u7d$", "run::{{closure}}"),
    ("Op$LT$1::run", "Op$LT$1::run"),
    ("a.A::run->a.B::step->a.C::<init>", "a.A::run;a.B::step;a.C::<init>"),
    ("Ptr::operator->()::Local::get", "Ptr::operator->()::Local::get"),
    ("JS:*f /a->b.js:1", "JS:*f /a->b.js:1"),
])
def test_spellings_in_maps_and_in_text(perfreel, symbol, frames):
    (perfreel.folder / "perf-100.map").write_text(f"7000 10 {symbol}\n")
    recording = Recording()
    recording.map("//anon", 0x7000, 0x1000)
    recording.add(1, 0x7004)
    recording.write(perfreel.folder / "perf.data")
    (perfreel.folder / "text").write_text(f"app 7 1.000001: 1 cpu-clock:\n\t7004 {symbol}+0x4 (/tmp/perf-7.map)\n\n")
    for source in "--binary=perf-100.map", "text":
        assert list(perfreel.folded(source)) == [f"app;{frames}"]
        assert list(perfreel.folded(source, "--no-inline")) == [f"app;{frames.split(';')[0]}"]


@pytest.mark.parametrize("named, warns", [(150, True), (199, False)])
def test_a_map_that_lacks_its_last_functions(perfreel, named, warns):
    (perfreel.folder / "perf-100.map").write_text("7000 10 early\n")
    recording = Recording()
    recording.map("//anon", 0x7000, 0x1000)
    for time in range(200):
        recording.add(1 + time, 0x7004 if time < named else 0x7104)
    recording.write(perfreel.folder / "perf.data")
    assert ("incomplete_map" in perfreel.warning_codes("--binary=perf-100.map")) == warns


@pytest.mark.parametrize("is_new", [False, True])
def test_simpleperf_has_its_own_symbols(perfreel, is_new):
    (perfreel.folder / "perf.data").write_bytes(simpleperf.recording(is_new))
    assert list(perfreel.folded()) == [simpleperf.STACK]
    assert perfreel.warning_codes() == []
    assert "[JIT app cache]" in {piece.program for piece in perfreel.slices()}


def test_simpleperf_has_its_own_kallsyms(perfreel):
    kallsyms = f"{simpleperf.TEXT:x} T _stext\n{simpleperf.TEXT + 0x100:x} T from_kallsyms\n"
    (perfreel.folder / "perf.data").write_bytes(simpleperf.recording(True, kallsyms))
    assert list(perfreel.folded()) == [simpleperf.STACK.replace("sys_read", "from_kallsyms")]
    assert perfreel.warning_codes() == []


@pytest.mark.parametrize("suffix", ["xz", "gz", "zst"])
@pytest.mark.parametrize("recorded", ["snd.ko", "snd.ko.xz"])
def test_compressed_module(perfreel, suffix, recorded):
    require("cc", "zstd")
    module = perfreel.folder / "snd.ko"
    run("cc", "-c", "-xassembler", "-", "-o", module, input=".skip 64\nplay: .skip 64\n")
    if suffix == "zst":
        run("zstd", "-q", module)
    else:
        module.with_suffix(f".ko.{suffix}").write_bytes({"xz": lzma, "gz": gzip}[suffix].compress(module.read_bytes()))
    module.unlink()
    recording = Recording()
    recording.map(str(perfreel.folder / recorded), 0xffffffffc0000000, 0x1000, in_kernel=True)
    recording.add(1, KERNEL, 0xffffffffc0000050)
    recording.write(perfreel.folder / "perf.data")
    assert list(perfreel.folded()) == ["app;play"]


def test_a_dwp_package_is_read_or_reported(perfreel):
    require("gcc", "dwp")
    (perfreel.folder / "app.c").write_text(
        "volatile int n; static inline void inner(void) { n *= n; }\nint main(void) { inner(); return 0; }")
    run("sh", "-c", "gcc -O2 -gdwarf-4 -gsplit-dwarf app.c -o app && dwp -e app && rm *.dwo", cwd=perfreel.folder)
    main = re.search(r"(\w+) T main", run("nm", perfreel.folder / "app"))[1]
    sample_each(perfreel, perfreel.folder / "app", [int(main, 16)], str(perfreel.folder / "app"))
    if [int(part) for part in run("pkg-config", "--modversion", "libdw").split(".")] >= [0, 191]:
        assert list(perfreel.folded("--strict")) == ["app;main;inner"]
    else:
        assert "needs elfutils 0.191" in perfreel("--strict", status=3).stderr
