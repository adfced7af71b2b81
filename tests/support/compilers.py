"""Builds and recordings of tests/compilers/lopsided.c, and readers for what the compilers' tools make of them."""
import collections
import os
import re

from . import TESTS, require, run
from .simulated import PTSIM, simulate

SOURCE = TESTS / "compilers/lopsided.c"
LLVM = "/usr/lib/llvm-19/bin"
ROUNDS = 20000
BUILDS = [(shape, linker) for shape in ["pie", "no-pie", "shared"] for linker in ["bfd", "lld"]]


def llvm(tool, *arguments, **options):
    require(f"{LLVM}/{tool}")
    return run(f"{LLVM}/{tool}", *arguments, **options)


def perf(*arguments):
    require("perf")
    return run("perf", *arguments)


def make_lopsided(folder, shape, linker):
    require(f"{LLVM}/ld.lld")
    flags = ["-O2", "-gdwarf-4", f"-fuse-ld={linker}", "-Wl,--build-id,--emit-relocs"]
    if shape == "shared":
        llvm("clang", *flags, "-shared", "-fPIC", "-Dmain=begin", SOURCE, "-o", folder / "liblopsided.so")
        llvm("clang", "-xc", "-", "-o", folder / "lopsided", f"-L{folder}", "-llopsided", f"-Wl,-rpath,{folder}",
             input="int begin(int, char **); int main(int argc, char **argv) { return begin(argc, argv); }")
    else:
        llvm("clang", *flags, f"-f{shape}", f"-{shape}", SOURCE, "-o", folder / "lopsided")
    simulate(folder, "pt", [folder / "lopsided"], "--psb-period", "0")


def replayed(trace, path, *options):
    """Another recording of the same run."""
    run(PTSIM / "ptsim", "replay", "-o", path, *options, trace.with_suffix(".run"))
    return path


def sampled(trace, path, itrace):
    """The samples that perf synthesizes from a trace."""
    perf("inject", "-i", trace, "-o", path, f"--itrace={itrace}", "--strip")
    return path


def functions_of(program):
    return {name: int(address, 16) for address, name in re.findall(r"(?m)^(\w+) [tT] (\S+)$", run("nm", program))}


def counts_by_perf(trace, program):
    """The ranges and branches in perf's own decoding of a trace of one thread. Other programs are at address 0."""
    text = perf("script", "-i", trace, "--itrace=b", "--show-mmap-events", "-F", "ip,addr,flags")
    start, size, offset = (int(number, 0) for number in re.search(
        rf"\[(\w+)\((\w+)\) @ (\w+) .*: r.xp {re.escape(str(program))}$", text, re.M).groups())
    in_file, linked = (int(number, 16) for number in re.search(
        r"LOAD +(\w+) (\w+) .* R E", run("readelf", "-lW", program)).groups())

    def place(address):
        return address - start + offset - in_file + linked if 0 <= address - start < size else 0

    ranges, branches, range_start = collections.Counter(), collections.Counter(), 0
    for flags, source, target in re.findall(r"(?m)^ *([a-z][a-z ]*?) +([0-9a-f]+) => +([0-9a-f]+)", text):
        if not flags.startswith("tr "):
            source, target = place(int(source, 16)), place(int(target, 16))
            branches[source, target] += 1
            ranges[range_start, source] += 1
            range_start = target
    del ranges[0, 0], branches[0, 0]
    return ranges, branches


def parse_bolt(text):
    """Its ranges and its branches."""
    ranges, branches = collections.Counter(), collections.Counter()
    for kind, first, second, count, *_ in map(str.split, text.splitlines()):
        (branches if kind == "B" else ranges)[int(first, 16), int(second, 16)] += int(count)
    return ranges, branches


def llvm_profile(option, path, program, *flags):
    """llvm-profgen's profile, as text."""
    output = f"{path}.prof" if option != "perfdata" else f"{path}.own.prof"
    llvm("llvm-profgen", f"--{option}={path}", f"--binary={program}", "--format=text", f"--output={output}", *flags)
    with open(output) as file:
        return file.read()


def totals_and_entries(profile):
    """By function or context, from a text profile."""
    rows = re.findall(r"(?m)^(\S.*):(\d+):(\d+)$", profile)
    return {name: int(total) for name, total, _ in rows}, {name: int(entries) for name, _, entries in rows}


def fdata(path, program, *flags):
    """The sorted lines of perf2bolt's profile."""
    llvm("perf2bolt", *flags, "-p", path, "-o", f"{path}.fdata", program)
    with open(f"{path}.fdata") as file:
        return sorted(file)


def gcov_totals(path, program, *flags):
    """By function, from create_gcov's profile."""
    require("create_gcov", "dump_gcov")
    run("create_gcov", "--profiler=text", f"--profile={path}", f"--binary={program}", f"--gcov={path}.gcov",
        "--gcov_version=1", *flags)
    dump = run("dump_gcov", "--gcov_version=1", f"{path}.gcov")
    return {name: int(total) for name, total in re.findall(r"(?m)^(\S+) total:(\d+)", dump)}


def hottest(totals):
    return max(totals, key=totals.get)


def stand_ins(folder):
    """An environment in which perf record is the simulator, and ssh runs its command here."""
    scripts = {
        "perf": f'''[ "$1" = record ] || PATH={os.environ["PATH"]} exec perf "$@"
            case "$*" in *intel_pt*) itrace= ;; *"-j any"*) itrace=i500il ;; *) itrace=i100i ;; esac
            while [ "$1" != -- ]; do shift; done; shift
            {PTSIM}/ptsim run perf.run "$@" && {PTSIM}/ptsim replay -o perf.data perf.run || exit
            [ -n "$itrace" ] || exit 0
            perf inject -i perf.data -o samples --itrace=$itrace --strip && mv samples perf.data''',
        "ssh": 'shift; exec "$@"', }
    folder.mkdir()
    for name, script in scripts.items():
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)
    return os.environ | {"PATH": f"{folder}:{LLVM}:{os.environ['PATH']}"}
