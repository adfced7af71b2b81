"""The outputs for compilers, judged by perf, llvm-profgen, BOLT, create_gcov and the compilers themselves."""
import collections
import re
import shutil
import types
from textwrap import dedent

import pytest

from support import PERFREEL, TOP, assert_same, require, run
from support.compilers import (BUILDS, LLVM, ROUNDS, SOURCE, counts_by_perf, fdata, functions_of, gcov_totals, hottest,
                               llvm, llvm_profile, parse_bolt, perf, replayed, sampled, stand_ins, totals_and_entries)
from support.pt import KERNEL, encode
from support.simulated import require_simulator, simulate

FORMATS = ["perfscript", "profgen", "bolt", "autofdo"]
FLAT_CONTEXTS = ["--gen-cs-nested-profile=0", "--csspgo-preinliner=0", "--csprof-merge-cold-context=0"]


def convert(perfreel, *arguments, formats=FORMATS):
    """Writes each format to a file of that name."""
    return perfreel(*arguments, "--autofdo-addresses=segment", *(f"-o{name}:{name}" for name in formats))


def counts(perfreel, *arguments):
    return parse_bolt(perfreel(*arguments, "-o", "bolt:-").stdout)


def from_profgen(tmp_path, program):
    return llvm_profile("unsymbolized-profile", tmp_path / "profgen", program)


def from_perfscript(tmp_path, program, *flags):
    return llvm_profile("perfscript", tmp_path / "perfscript", program, *flags)


def refusal(perfreel, *arguments, status=1):
    message = perfreel(*arguments, "-o", "profgen:out", status=status).stderr
    assert not (perfreel.folder / "out").exists()
    return message


# Traces


@pytest.mark.parametrize("build", BUILDS)
def test_counts_are_those_of_perf(perfreel, tmp_path, lopsided, build):
    trace, program = lopsided(*build)
    ranges, branches = counts_by_perf(trace, program)
    assert counts(perfreel, trace, "--profile-for", program) == (ranges, branches)

    convert(perfreel, trace, "--profile-for", program)
    _, entries = totals_and_entries(from_profgen(tmp_path, program))
    assert (entries["often"], entries["ask_kernel"]) == (ROUNDS, 100)
    assert "never" not in entries
    starts = functions_of(program)
    for name, count in entries.items():
        assert count == sum(n for (_, to), n in branches.items() if to == starts[name]), name


@pytest.mark.parametrize("build", BUILDS)
def test_every_tool_blames_the_hot_function(perfreel, tmp_path, lopsided, build):
    trace, program = lopsided(*build)
    convert(perfreel, trace, "--profile-for", program)
    totals = gcov_totals(tmp_path / "autofdo", program)
    assert hottest(totals) == "often"
    assert "never" not in totals
    calls = [line.split() for line in fdata(tmp_path / "bolt", program, "--pa") if " 1 often 0 " in line]
    assert sum(int(call[-1]) for call in calls) == ROUNDS

    totals, entries = totals_and_entries(from_perfscript(tmp_path, program, *FLAT_CONTEXTS))
    context = hottest(totals)
    assert re.search(r"^\[(main|begin):\d+(\.\d+)? @ often\]$", context)
    assert sum(entries[name] for name in entries if name.endswith("often]")) == pytest.approx(ROUNDS, abs=ROUNDS / 20)


def test_callers_without_dwarf_do_not_empty_the_profile(perfreel, tmp_path):
    llvm("clang", "-O2", "-g", "-static", SOURCE, "-o", tmp_path / "lopsided")
    convert(perfreel, simulate(tmp_path, "pt", [tmp_path / "lopsided"]), formats=["perfscript"])
    totals, _ = totals_and_entries(from_perfscript(tmp_path, tmp_path / "lopsided", *FLAT_CONTEXTS))
    assert re.search(r"^\[main:\d+(\.\d+)? @ often\]$", hottest(totals))
    assert max(totals.values()) > ROUNDS


@pytest.mark.parametrize("options", [["--per-thread"], ["--cpus", "4", "--cyc"], ["--noretcomp", "--defer-tips"]])
def test_how_the_trace_was_cut_up_makes_no_difference(perfreel, tmp_path, lopsided, options):
    trace, program = lopsided()
    expected = counts(perfreel, trace)
    assert counts(perfreel, replayed(trace, tmp_path / "other.data", *options)) == expected


def test_same_bytes_at_any_jobs(perfreel, tmp_path, workload):
    program = workload("detours").with_suffix("")
    written = []
    for jobs in [1, 5]:
        convert(perfreel, workload("mixed"), "--profile-for", program, "-j", jobs)
        written.append([(tmp_path / name).read_bytes() for name in FORMATS])
    assert_same(*written)


def test_signals_exceptions_and_threads_keep_the_flow_whole(perfreel, workload):
    ranges, branches = counts(perfreel, workload("detours"), "--profile-for", workload("detours").with_suffix(""))
    arrivals, departures = collections.Counter(), collections.Counter()
    for (source, target), count in branches.items():
        departures[source] += count
        arrivals[target] += count
    for (start, end), count in ranges.items():
        arrivals[start] -= count
        departures[end] -= count
    assert {address for address, count in [*arrivals.items(), *departures.items()] if count} == {0}


def test_a_time_window_keeps_stacks_with_their_branches(perfreel, tmp_path, lopsided):
    trace, program = lopsided()
    _, whole = counts(perfreel, trace)
    parts = []
    for window in ["+0us,+300us", "+300001ns,+1s"]:
        convert(perfreel, trace, "--time", window, "--profile-for", program)
        parts.append(parse_bolt((tmp_path / "bolt").read_text())[1])
        totals, _ = totals_and_entries(from_perfscript(tmp_path, program, *FLAT_CONTEXTS))
        assert re.search(r"^\[main:\d+(\.\d+)? @ often\]$", hottest(totals))
    assert parts[0] + parts[1] - whole == {}
    assert sum((whole - parts[0] - parts[1]).values()) <= 2


def test_a_gap_ends_a_range(perfreel, tmp_path, lopsided):
    trace, program = lopsided()
    whole_ranges, whole_branches = counts(perfreel, trace)
    ranges, branches = counts(perfreel, replayed(trace, tmp_path / "gaps.data", "--overflow-every", "20000"))
    assert branches - whole_branches == {}
    assert sum(branches.values()) < sum(whole_branches.values())
    assert sum(branches.values()) > 0.8 * sum(whole_branches.values())
    for start, end in ranges:
        assert any(first <= start <= end <= last for first, last in whole_ranges), (start, end)


def test_processes_and_recordings_add_up(perfreel, tmp_path, workload, lopsided):
    trace, program = lopsided()
    moved = tmp_path / "elsewhere"
    shutil.copy(program, moved)
    loader = re.search(r"interpreter: (.*)\]", run("readelf", "-l", program))[1]
    other = simulate(tmp_path, "other", [loader, moved, "700"])
    entry = functions_of(program)["often"]
    _, branches = counts(perfreel, trace, other, workload("ls"), "--profile-for", program)
    assert sum(count for (_, to), count in branches.items() if to == entry) == ROUNDS + 700


# Disturbances

USER = """
        _start: call work
        .back:  nop
        .last:  nop
        .end:   hlt
        work:   nop
        .hit:   nop
                syscall
        .after: nop
        .leave: ret
        handler: ret
        restorer: syscall; hlt
        """
VMLINUX = """
        _text:  nop
        _stext: nop
        entry:  nop
        .inner: nop
        .exit:  sysretq
        timer:  iretq
        """
WHOLE = ({("_start", "_start"), ("work", ".leave"), (".back", ".last")}, {("_start", "work"), (".leave", ".back")})


def counted(perfreel, scenario, packets):
    """The ranges and the branches, by label. Each must have run once."""
    user, kernel = scenario.program(dedent(USER)), scenario.program(dedent(VMLINUX), "vmlinux", address=KERNEL)
    recording = scenario.begin(user, kernel=True)
    recording.map_kernel(kernel)
    recording.trace(encode(f"sync:100,_start {packets} fup:.end pgd", user, kernel))
    scenario.save(recording)
    counts = perfreel("--vmlinux", kernel.path, "--profile-for", user.path, "-o", "bolt:-").stdout
    labels = {address: name for name, address in user.items()} | {0: "outside"}
    tables = parse_bolt(counts)
    assert {count for table in tables for count in table.values()} == {1}
    return tuple({(labels[first], labels[second]) for first, second in table} for table in tables)


def test_untraced_interrupt_and_system_call(perfreel, scenario):
    assert counted(perfreel, scenario, "fup:.hit pgd pge:.hit pgd pge:.after tnt:T") == WHOLE


def test_traced_kernel(perfreel, scenario):
    packets = "fup:.hit tip:timer tip:.hit tip:entry fup:.inner tip:timer tip:.inner tip:.after tnt:T"
    assert counted(perfreel, scenario, packets) == WHOLE


def test_signal(perfreel, scenario):
    ranges, branches = counted(perfreel, scenario,
                               "fup:.hit pgd pge:handler tip:restorer pgd pge:.hit pgd pge:.after tip:.back")
    assert ranges == WHOLE[0] | {("handler", "handler"), ("restorer", "restorer")}
    assert branches == WHOLE[1] | {("outside", "handler"), ("handler", "restorer")}


def edges_of(lines):
    """The counts of an .fdata, without the PLT and the start-up code, which BOLT alone gives names and sizes."""
    edges = collections.Counter()
    for line in lines:
        if not re.search(r"PLT|plt|\[unknown]|clones|dummy|_dtors_|_init |_fini ", line):
            edges[tuple(line.split()[:6])] += int(line.split()[-1])
    return edges


@pytest.mark.parametrize("name", ["lopsided", "detours"])
def test_fdata_of_a_trace_is_that_of_perf2bolt(perfreel, tmp_path, lopsided, workload, name):
    trace, program = lopsided() if name == "lopsided" else (workload(name), workload(name).with_suffix(""))
    perfreel(trace, "--profile-for", program, "-obolt:bolt", "-oown.fdata")
    theirs = edges_of(fdata(tmp_path / "bolt", program, "--pa"))
    assert len(theirs) > 20
    ours = edges_of((tmp_path / "own.fdata").read_text().splitlines(True))
    assert {edge: ours[edge] for edge in theirs} == theirs
    assert name == "detours" or ours == theirs  # perf2bolt skips split functions, and returns from recursion
    assert "invalid" not in llvm("llvm-bolt", program, f"-data={tmp_path}/own.fdata", "-o", tmp_path / "bolted")


def test_autofdo_asks_where_its_versions_differ(perfreel, lopsided):
    def first_address(build, *options):
        trace, program = lopsided(*build)
        text = perfreel(trace, "--profile-for", program, "-oautofdo:-", *options).stdout
        return int(re.search(r"\n(\w+)-", text)[1], 16)

    assert first_address(["no-pie", "bfd"]) == first_address(["no-pie", "bfd"], "--autofdo-addresses=offset")
    trace, program = lopsided("no-pie", "lld")
    assert "--autofdo-addresses" in perfreel(trace, "-oautofdo:out", status=2).stderr
    assert not (perfreel.folder / "out").exists()
    address, offset = re.search(r"\.text +PROGBITS +(\w+) (\w+)", run("readelf", "-SW", program)).groups()
    base = re.search(r"LOAD +\w+ (\w+)", run("readelf", "-lW", program))[1]
    assert first_address(["no-pie", "lld"], "--autofdo-addresses=offset") == int(offset, 16)
    assert first_address(["no-pie", "lld"], "--autofdo-addresses=segment") == int(address, 16) - int(base, 16)


# Samples


@pytest.mark.parametrize("build", [("pie", "lld"), ("no-pie", "bfd"), ("shared", "bfd")])
def test_branch_stacks_give_what_perf_gives(perfreel, tmp_path, lopsided, build):
    trace, program = lopsided(*build)
    samples = sampled(trace, tmp_path / "lbr.data", "i500il")
    convert(perfreel, samples, "--profile-for", program)
    expected = llvm_profile("perfdata", samples, program)
    assert hottest(totals_and_entries(expected)[0]) == "often"
    assert from_perfscript(tmp_path, program) == expected
    assert from_profgen(tmp_path, program) == expected
    if "lld" not in build:  # through perf, perf2bolt 19 misplaces code that is not aligned to a page
        assert fdata(tmp_path / "bolt", program, "--pa") == fdata(samples, program)


def test_call_chains_give_contexts(perfreel, tmp_path, lopsided):
    trace, program = lopsided("no-pie", "bfd")
    samples = sampled(trace, tmp_path / "lbr.data", "i500ilg")
    convert(perfreel, samples)
    profile = from_perfscript(tmp_path, program, *FLAT_CONTEXTS)
    assert re.search(r"main:\d+(\.\d+)? @ often\]$", hottest(totals_and_entries(profile)[0]))
    repeats = re.findall(r"(?m)^\d+$", (tmp_path / "perfscript").read_text())
    assert sum(map(int, repeats)) > 2 * len(repeats)


def test_plain_samples(perfreel, tmp_path, lopsided):
    trace, program = lopsided("no-pie", "lld")
    samples = sampled(trace, tmp_path / "plain.data", "i101i")
    assert "weakest kind" in convert(perfreel, samples).stderr
    for profile in [from_profgen(tmp_path, program), from_perfscript(tmp_path, program)]:
        assert hottest(totals_and_entries(profile)[0]) == "often"
    for flags in [[], ["--use_lbr=false"]]:
        assert hottest(gcov_totals(tmp_path / "autofdo", program, *flags)) == "often"
    ours = sorted(line for line in (tmp_path / "bolt").read_text().splitlines(True) if line.startswith("1 "))
    assert "1 usual_step/1 " in "".join(ours)
    theirs = [line for line in fdata(samples, program, "-nl") if re.match(r"1 (?!_|\S*(clones|PLT|dummy))", line)]
    assert [line for line in ours if not line.startswith("1 _")] == theirs


@pytest.mark.parametrize("build, itrace, options", [(("pie", "lld"), "i500il", "--show-mmap-events -F ip,brstack"),
                                                    (("pie", "lld"), "i500ilg", "--show-mmap-events -F +brstack"),
                                                    (("pie", "lld"), "i101ig", "--show-mmap-events"),
                                                    (("no-pie", "bfd"), "i500il", "-F ip,brstack")])
def test_text_gives_what_its_recording_gives(perfreel, tmp_path, lopsided, build, itrace, options):
    trace, program = lopsided(*build)
    samples = sampled(trace, tmp_path / "samples.data", itrace)
    text = perf("script", "-i", samples, *options.split()).encode()
    done = perfreel("-", "--profile-for", program, "-o", "perfscript:-", input=text)
    assert done.stdout == perfreel(samples, "-o", "perfscript:-").stdout
    assert ("names no mappings" in done.stderr) == ("mmap" not in options)


def test_a_trace_as_text_is_refused(perfreel, tmp_path, lopsided):
    (tmp_path / "text").write_text(perf("script", "-i", lopsided()[0], "--itrace=cr", "-F", "+flags,+addr"))
    assert "convert the perf.data" in refusal(perfreel, "text")


def test_a_kernel_that_was_moved(perfreel, tmp_path):
    linked, moved = 0xffffffff81000000, 0xffffffff9a200000
    require(f"{LLVM}/ld.lld")
    llvm("clang", "-O2", "-gdwarf-4", "-mcmodel=kernel", "-fno-pic", "-static", "-nostdlib", "-fuse-ld=lld", SOURCE,
         f"-Wl,-N,-Ttext={linked:#x},--defsym=_text=ADDR(.text),-e,main,--unresolved-symbols=ignore-all", "-o",
         tmp_path / "vmlinux")
    starts = {name: address - linked + moved for name, address in functions_of(tmp_path / "vmlinux").items()}
    lines = [f"swapper 0 1.0: PERF_RECORD_MMAP -1/0: [{moved:#x}(0x10000) @ {moved:#x}]: x [kernel.kallsyms]_text"]
    lines += [f"prog 7 2.{i:06}: 1 cycles: {starts['seldom' if i % 10 == 0 else 'often']:x}" for i in range(1000)]
    (tmp_path / "text").write_text("\n".join(lines) + "\n")
    convert(perfreel, "text", "--profile-for", "vmlinux")
    for profile in [
            from_profgen(tmp_path, tmp_path / "vmlinux"),
            from_perfscript(tmp_path, tmp_path / "vmlinux", "--kernel")
    ]:
        totals, _ = totals_and_entries(profile)
        assert sorted(totals, key=totals.get) == ["seldom", "often"]
    assert (tmp_path / "bolt").read_text() == "no_lbr\n1 seldom 0 100\n1 often 0 900\n"


def test_more_call_stacks_than_are_held_in_memory(perfreel, tmp_path, lopsided):
    program = lopsided("no-pie", "bfd")[1]
    often, count = functions_of(program)["often"], 12000
    branches = f" {often:#x}/{often:#x}/P/-/-/0" * 100
    with open(tmp_path / "text", "w") as text:
        for i in range(count):
            text.write(f"\n\t{often + i % 300:x}\n\t{often + 1 + i // 300:x}\n{branches}\n")
    written = perfreel("text", "--profile-for", program, "-o", "perfscript:-").stdout
    assert len(set(re.findall(r"(?m)^1\n\t(\w+)\n\t(\w+)\n 0x", written))) == count


def test_plain_samples_give_way_to_branches(perfreel, tmp_path, lopsided):
    trace, program = lopsided()
    samples = sampled(trace, tmp_path / "plain.data", "i101i")
    assert counts(perfreel, trace, samples) == counts(perfreel, trace)
    assert "mixed_profile" in perfreel.warning_codes(trace, samples, "-o", "bolt:bolt")


def test_the_report_counts_the_samples(perfreel, tmp_path, lopsided):
    samples = sampled(lopsided()[0], tmp_path / "lbr.data", "i500il")
    count = len(perf("script", "-i", samples, "-F", "ip").splitlines())
    assert re.search(rf"{count:,} samples.* 1 thread", convert(perfreel, samples).stderr)
    assert perfreel.summary(samples, "-o", "bolt:bolt")["samples"] == count


def test_the_unresolved_share_does_not_depend_on_the_outputs(perfreel, tmp_path, lopsided):
    trace, program = lopsided()
    samples = sampled(trace, tmp_path / "plain.data", "i101ig")
    text = perf("script", "-i", samples, "--show-mmap-events")
    (tmp_path / "text").write_text(re.sub(r" often\+0x\w+ ", " [unknown] ", text))
    verdicts = [perfreel("text", "--profile-for", program, "--max-unresolved=10", *outputs, status=3).stderr
                for outputs in [["-oprofgen:a"], ["-oprofgen:a", "-ofolded:b"]]]
    assert verdicts[0].splitlines()[-1] == verdicts[1].splitlines()[-1]


# Choice


def test_several_programs_in_one_pass(perfreel, tmp_path, lopsided):
    trace, library = lopsided("shared", "bfd")
    programs = [library, library.with_name("lopsided")]
    perfreel(trace, *(f"--profile-for={program}" for program in programs), "-o", "bolt:%b.pa")
    for program in programs:
        assert parse_bolt((tmp_path / f"{program.name}.pa").read_text()) == counts_by_perf(trace, program)
    assert "%b" in refusal(perfreel, trace, *(f"--profile-for={program}" for program in programs), status=2)


def test_the_only_binary_under_any_name(perfreel, tmp_path, lopsided):
    trace, library = lopsided("shared", "bfd")
    shutil.copy(library, tmp_path / "renamed")
    assert counts(perfreel, trace, "--binary", "renamed") == counts(perfreel, trace, "--profile-for", library)


def test_candidates_are_listed(perfreel, workload):
    assert re.search(r"--profile-for FILE among .*detours \(\d+\.\d%\)", refusal(perfreel, workload("mixed")))


def test_selection(perfreel, workload):
    mixed, program = workload("mixed"), workload("detours").with_suffix("")
    assert counts(perfreel, mixed, "--comm", "detours") == counts(perfreel, mixed, "--profile-for", program)
    assert "none of what is selected" in refusal(perfreel, mixed, "--comm", "ls", "--profile-for", program)


def test_another_build(perfreel, lopsided):
    assert "is not the program that was recorded" in refusal(perfreel,
                                                             lopsided("pie", "bfd")[0], "--profile-for",
                                                             lopsided("pie", "lld")[1])


def test_another_build_without_a_build_id(perfreel, tmp_path):
    def build(level):
        run("cc", level, "-Wl,--build-id=none", SOURCE, "-o", tmp_path / "prog")

    build("-O2")
    trace = simulate(tmp_path, "pt", [tmp_path / "prog"])
    samples = sampled(trace, tmp_path / "lbr.data", "i500il")
    for recording in [trace, samples]:
        assert all(counts(perfreel, recording, "--profile-for", "prog"))
    build("-O0")
    for recording in [trace, samples]:
        assert "is not the program that was recorded" in refusal(perfreel, recording, "--profile-for", "prog")


def test_a_program_that_did_not_run(perfreel, workload, lopsided):
    assert "no recorded process maps" in refusal(perfreel, workload("ls"), "--profile-for", lopsided()[1])
    assert "ELF" in refusal(perfreel, workload("ls"), "--profile-for", SOURCE)


def test_debug_information_that_the_tools_cannot_use(perfreel, tmp_path):
    for flag, code in [("-gdwarf-5", "dwarf_version"), ("-g0", "no_debug_info")]:
        run("cc", "-O2", flag, SOURCE, "-o", tmp_path / "prog")
        trace = simulate(tmp_path, "pt", [tmp_path / "prog", "10"])
        assert code in perfreel.warning_codes(trace, "-o", "autofdo:out")
        assert code not in perfreel.warning_codes(trace, "-o", "bolt:out")


# Recipes: runs the manual's examples as written, with the simulator in place of the CPU's counters.


@pytest.fixture
def recipe(tmp_path):
    require_simulator()
    require("perf", "gcc-11", "create_gcov", f"{LLVM}/clang", f"{LLVM}/llvm-bolt")
    shutil.copy(SOURCE, tmp_path / "prog.c")
    environment = stand_ins(tmp_path / "bin") | {"HOME": str(tmp_path)}
    (tmp_path / "bin/perfreel").symlink_to(PERFREEL)
    return types.SimpleNamespace(environment=environment)


def shell(tmp_path, recipe, script):
    return run("sh", "-ec", script, cwd=tmp_path, env=recipe.environment)


def follow(tmp_path, recipe, heading):
    manual = (TOP / "man/perfreel-compilers.7").read_text()
    section = re.search(rf"(?ms)^\.SS {heading}\n(.*?)^\.S[SH]", manual)[1]
    script = "".join(re.findall(r"(?ms)^\.EX\n(.*?)^\.EE", section))
    return shell(tmp_path, recipe, script.replace(r"\-", "-").replace(r"\(aq", "'").replace(r"\e", "\\"))


def optimize(tmp_path, recipe, heading):
    said = follow(tmp_path, recipe, heading)
    assert shell(tmp_path, recipe, "./prog.fast") == shell(tmp_path, recipe, "./prog")
    return said


def assert_promotes_the_indirect_call(tmp_path, recipe):
    def mentions_usual_step(program):
        return "usual_step" in shell(tmp_path, recipe, f"objdump --disassemble=often {program}")

    assert (mentions_usual_step("prog"), mentions_usual_step("prog.fast")) == (False, True)


def assert_saves_taken_branches(said):
    assert float(re.findall(r": taken branches \((\S+)%\)", said)[-1]) < -20


def test_clang(tmp_path, recipe):
    optimize(tmp_path, recipe, "clang")
    assert_promotes_the_indirect_call(tmp_path, recipe)


def test_clang_with_contexts(tmp_path, recipe):
    optimize(tmp_path, recipe, "clang, context-sensitive")
    assert_promotes_the_indirect_call(tmp_path, recipe)


def test_gcc(tmp_path, recipe):
    optimize(tmp_path, recipe, "gcc")
    assembly = shell(tmp_path, recipe, "gcc-11 -O2 -fauto-profile=prog.afdo -S -o - prog.c")
    assert re.findall(r"\.text\.(\w+)", assembly.split("\noften:")[0])[-1] == "hot"


@pytest.mark.parametrize("heading", ["BOLT", "BOLT, through perf2bolt"])
def test_bolt(tmp_path, recipe, heading):
    assert_saves_taken_branches(optimize(tmp_path, recipe, heading))


def test_bolt_from_plain_samples(tmp_path, recipe):
    follow(tmp_path, recipe, "BOLT")
    assert_saves_taken_branches(shell(tmp_path, recipe, """
        perf record -- ./prog
        perfreel --profile-for prog -o prog.fdata
        llvm-bolt prog -data=prog.fdata -o prog.fast -dyno-stats -reorder-blocks=ext-tsp"""))


def test_fleet(tmp_path, recipe):
    require("parallel")
    shell(tmp_path, recipe,
          "clang -O2 -g prog.c -o prog; perf record -e intel_pt//u -- ./prog; printf 'a\\nb\\nc\\n' >hosts")
    follow(tmp_path, recipe, "A fleet")
    merged = llvm("llvm-profdata", "merge", "--sample", "--text", tmp_path / "prog.prof", "-o", "-")
    assert totals_and_entries(merged)[1]["often"] == 3 * ROUNDS
    assert re.search(rf" 1 often 0 0 {3 * ROUNDS}\n", (tmp_path / "prog.fdata").read_text())


def test_through_perf_data(tmp_path, recipe):
    follow(tmp_path, recipe, "Through perf.data")
    assert "often" in shell(tmp_path, recipe, "llvm-profdata show --sample prog.prof")
    assert "often" in (tmp_path / "prog.fdata").read_text()
    assert "often" in shell(tmp_path, recipe, "dump_gcov --gcov_version=1 prog.afdo")
