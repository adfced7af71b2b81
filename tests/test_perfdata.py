"""The output perfdata, judged by perf inject, the simulator's true stacks and the tools that read it."""
import filecmp
import gzip
import re
import subprocess

import pytest

import support
from support import arm, run
from support.compilers import fdata, hottest, llvm_profile, perf, totals_and_entries
from support.pt import KERNEL, encode
from support.scenario import CALLS, PID

LOOP = """
_start: call f
        jz _start
        syscall
.after: jmp _start
f:      nop
        ret
"""
ARM_LOOP = """
_start: bl f
.back:  cbz x0, _start
        svc 0
.after: b .on
.on:    b .end
.end:   svc 0
f:      nop
        ret
"""


def printed(path, *options):
    return perf("script", "-i", path, "-G", "-F", "tid,ip,brstack", *options).splitlines()


def branch_stacks(path, *options):
    """The thread, the address and the branches of each sample."""
    return [(int(tid), int(address, 16), [tuple(int(end, 16) for end in branch.split("/")[:2]) for branch in branches])
            for tid, address, *branches in map(str.split, printed(path, *options))]


@pytest.mark.parametrize("name", ["ls", "ls-per-thread", "detours"])
def test_samples_equal_those_of_perf(perfreel, tmp_path, workload, name):
    perfreel(workload(name), "--sample-period=5003", "-o", "perfdata:own.data")
    assert sorted(printed(tmp_path / "own.data")) == sorted(printed(workload(name), "--itrace=i5003il"))


def test_call_chains_are_true_through_exceptions(perfreel, tmp_path, workload):
    """A sample's stack is right if the simulator has it too, so there must be none that it lacks."""
    perfreel(workload("detours"), "--sample-period=1009", "--sample-branches=0", "--sample-frames=1000",
             "-o", "perfdata:own.data")
    options = "--no-demangle", "--group-by=none", "--no-inline", "--show-stubs"
    sampled = perfreel.folded("own.data", "--weight=samples", *options)
    traced = perfreel.folded(workload("detours"), "--weight=instructions", *options)
    assert sum(count for stack, count in sampled.items() if stack in traced) > 0.99 * sum(sampled.values())
    assert any("_Unwind_RaiseException" in stack for stack in sampled)


def test_every_form_is_read_without_a_warning(perfreel, tmp_path, lopsided):
    trace, _ = lopsided()
    options = trace, "--sample-period=2000"
    perfreel(*options, "-j1", "-o", "perfdata:file", "-o", "perfdata:packed.gz")
    piped = perfreel(*options, "-j3", "-o", "perfdata:-").stdout.encode(errors="surrogateescape")
    assert piped == gzip.decompress((tmp_path / "packed.gz").read_bytes())
    (tmp_path / "pipe").write_bytes(piped)
    instructions = perfreel.summary(trace)["instructions"]
    for name in "file", "pipe":
        summary = perfreel.summary(name, "--strict")
        assert summary["warnings"] == []
        assert summary["events"] == {"instructions:u": pytest.approx(instructions / 2000, abs=2)}
        done = subprocess.run(["perf", "report", "--stdio", "--no-branch-stack", "--no-children", "-gnone", "-i", name],
                              cwd=tmp_path, capture_output=True, text=True, check=True)
        assert done.stderr == ""
        assert re.search(r"(?m)^ +\d.*", done.stdout)[0].split()[1:3] == ["lopsided", "lopsided"]
    assert printed(tmp_path / "file") == printed(tmp_path / "pipe")


@pytest.mark.parametrize("name, formats", [("fibers", ["perfdata", "perfscript", "lcov", "chrome"]),
                                           ("fibers", ["perfdata", "callgrind"]),
                                           ("detours-overflow", ["perfdata", "chrome"])])
def test_outputs_are_the_same_beside_each_other(perfreel, tmp_path, workload, name, formats):
    options = workload(name), "--sample-period=5003"
    perfreel(*options, *(f"-o{each}:{each}" for each in formats))
    for each in formats:
        perfreel(*options, f"-o{each}:alone-{each}")
        assert filecmp.cmp(tmp_path / each, tmp_path / f"alone-{each}", shallow=False), each


def test_the_compilers_tools_read_it(perfreel, tmp_path, lopsided):
    trace, program = lopsided()
    perfreel(trace, "-o", "perfdata:chains.data")
    perfreel(trace, "--sample-frames=0", "-o", "perfdata:plain.data")
    totals, _ = totals_and_entries(llvm_profile("perfdata", tmp_path / "plain.data", program))
    assert hottest(totals) in ("often", "main")
    assert "often" in llvm_profile("perfdata", tmp_path / "chains.data", program)
    assert any(line.startswith("1 often ") for line in fdata(tmp_path / "plain.data", program))
    support.require("create_gcov")
    run("create_gcov", f"--binary={program}", "--profile=chains.data", "--gcov=gcov", "--gcov_version=1", cwd=tmp_path)
    assert "often total:" in run("dump_gcov", "--gcov_version=1", tmp_path / "gcov")


def test_selection_gives_a_part_of_the_same_samples(perfreel, tmp_path, workload):
    def samples(*selection):
        perfreel(workload("mixed"), "--sample-period=50021", "--sample-branches=4", *selection, "-o", "perfdata:own")
        return set(perf("script", "-i", tmp_path / "own", "-G", "--ns", "-F", "comm,cpu,time,ip,brstack").splitlines())

    everything = samples()
    assert samples("--comm=ls") == {line for line in everything if line.split()[0] == "ls"}
    assert b"python" not in (tmp_path / "own").read_bytes()
    assert samples("--cpu=1") == {line for line in everything if "[001]" in line}
    assert set() < samples("--time=+1ms,+2ms") < everything


@pytest.mark.parametrize("beside", [[], ["--weight=wall"], ["--hide=main"]])
def test_selection_by_function(perfreel, lopsided, beside):
    def stacks(*selection):
        perfreel(lopsided()[0], "--sample-period=101", "--sample-branches=0", *selection, "-o", "perfdata:own")
        return perfreel.folded("own", "--weight=samples", "--no-inline")

    expected = {stack: count for stack, count in stacks().items() if ";often" in stack}
    assert stacks("--function=often", *beside) == expected


def test_a_branch_stack_spans_a_system_call_but_no_gap(perfreel, tmp_path, scenario):
    program = scenario.record(LOOP, "sync:100,_start tnt:TN pgd pge:.after tnt:T ovf fup:_start tnt:T fup:.after pgd")
    perfreel("--sample-period=1", "-o", "perfdata:own.data")
    samples = branch_stacks(tmp_path / "own.data")
    start, after = program["_start"], program[".after"]
    assert next(branches for _, address, branches in samples if address == after)[:2] == [(0, after), (after - 2, 0)]
    assert [branches for _, address, branches in samples if address == start][-1] == [(0, start)]


def test_a_branch_stack_is_of_one_thread(perfreel, tmp_path, workload):
    perfreel(workload("mixed"), "--sample-period=997", "--sample-frames=0", "--time=+0,+3ms", "-o", "perfdata:own.data")
    text = perf("script", "-i", tmp_path / "own.data", "-F", "comm,ip,dso,brstack")
    programs = {"ls": "/usr/bin/ls", "detours": "/detours", "python3.11": "/usr/bin/python3"}
    lines = [line.split(None, 1) for line in text.splitlines()]
    assert len({name for name, _ in lines}) == 3
    assert not any(path in rest for name, rest in lines for other, path in programs.items() if other != name)


def record_system_call(scenario, source, packets=""):
    kernel = scenario.program(f"_text: nop\n{source}", "vmlinux", address=KERNEL)
    program = scenario.program(LOOP)
    recording = scenario.begin(program, kernel=True)
    recording.map_kernel(kernel)
    packets = f"sync:100 mode:64 pge:_start tnt:TN tip:entry {packets} tip:.after fup:_start pgd"
    recording.trace(encode(packets, program, kernel))
    scenario.save(recording)


def test_the_kernel_is_mapped_and_marked(perfreel, tmp_path, scenario):
    record_system_call(scenario, "entry: nop\n.last: sysretq")
    perfreel("--vmlinux=vmlinux", "--sample-period=1", "-o", "perfdata:own.data")
    assert perfreel.folded("own.data", "--vmlinux=vmlinux", "--weight=samples")["program;_start;entry"] == 2
    assert branch_stacks(tmp_path / "own.data") == branch_stacks(
        tmp_path / "perf.data", "--itrace=i1il", f"--vmlinux={tmp_path}/vmlinux")


def test_a_named_system_call_adds_no_frame(perfreel, scenario):
    record_system_call(scenario, "entry: call __x64_sys_read\nsysretq\n__x64_sys_read: ret", "tnt:T")
    assert "[syscall read]" in scenario.tree("--vmlinux=vmlinux")
    perfreel("--vmlinux=vmlinux", "--sample-period=1", "-o", "perfdata:own.data")
    assert "program;_start;entry;__x64_sys_read" in perfreel.folded("own.data", "--vmlinux=vmlinux")


def test_a_coresight_trace(perfreel, tmp_path, scenario):
    support.require_built("HAVE_OPENCSD")
    program, recording = arm.Program(tmp_path / "program", ARM_LOOP), arm.etm_recording()
    recording.exec(20, PID, program)
    loop = "EE to:.back E " * 49 + "EE to:.back N"
    packets = f"sync on at:_start,{PID} ts:100 {loop} call:.after on at:.after,{PID} EE call:f"
    recording.trace(arm.encode(packets, program), tid=PID, time=5000, flags=arm.RAW)
    scenario.save(recording)
    perfreel("--sample-period=1", "-o", "perfdata:own.data", "-o", "perfscript:text")
    start, back, after, f = (program[name] for name in ["_start", ".back", ".after", "f"])
    samples = branch_stacks(tmp_path / "own.data")
    assert [address for _, address, _ in samples[:200]] == [start, f, f + 4, back] * 50
    assert samples[4][2] == [(back, start), (f + 4, back), (start, f), (0, start)]
    assert samples[201][1] == after and samples[201][2][:2] == [(0, after), (after - 4, 0)]
    assert perfreel.folded("own.data", "--weight=samples")["program;_start;f"] == 100
    assert f"{f + 4:#x}/{back:#x}/" in (tmp_path / "text").read_text()


def test_it_replaces_only_its_own_earlier_output(perfreel, tmp_path, scenario):
    scenario.record(CALLS, "sync:100,_start tnt:TT tip:g tnt:T pgd")
    (tmp_path / "copy").write_bytes((tmp_path / "perf.data").read_bytes())
    for _ in range(2):
        perfreel("--sample-period=1", "-o", "perfdata:own.data", "-o", "perfdata:own.gz")
    assert "is a recording" in perfreel("--sample-period=1", "-o", "perfdata:copy", status=2).stderr
    assert "is a recording" in perfreel("-o", "folded:own.data", status=2).stderr
    assert perfreel.summary(".")["samples"] == 0
    assert {tid for tid, _, _ in branch_stacks(tmp_path / "own.data")} == {PID}


def test_refusals(perfreel, tmp_path, scenario):
    scenario.record(CALLS, "sync:100,_start tnt:TT tip:g tnt:T pgd")
    perfreel("--sample-period=1", "-o", "perfdata:samples")
    (tmp_path / "text").write_text(scenario.perf_script("--itrace=b", "-F", "hw:comm,tid,time,flags,ip,addr,sym,dso"))
    for arguments, status, words in [(["samples"], 1, "has none"), (["text"], 1, "from text"),
                                     (["--quick"], 2, "--quick"), ([], 1, "--sample-period under"),
                                     (["--sample-frames=1025"], 2, "0 to 1024")]:
        assert words in perfreel(*arguments, "-o", "perfdata:out", status=status).stderr
    assert not (tmp_path / "out").exists()


def test_perfscript_follows_the_period_and_keeps_rare_functions(perfreel, tmp_path, lopsided):
    trace, program = lopsided()
    perfreel(trace, "-o", "profgen:exact", "--sample-period=20011", "-o", "sparse.perfscript")
    perfreel(trace, "--sample-period=1009", "-o", "dense.perfscript")
    assert (tmp_path / "sparse.perfscript").stat().st_size * 2 < (tmp_path / "dense.perfscript").stat().st_size
    exact, _ = totals_and_entries(llvm_profile("unsymbolized-profile", tmp_path / "exact", program))
    sparse, _ = totals_and_entries(llvm_profile("perfscript", tmp_path / "sparse.perfscript", program,
                                                "--ignore-stack-samples"))
    assert sparse.keys() == exact.keys()
    assert sum(sparse.values()) == pytest.approx(sum(exact.values()), rel=0.15)
