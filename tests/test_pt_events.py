"""What Intel PT records besides plain user-space branches."""
from support.pt import encode
from support.scenario import CALLS, PID

# Marks


def test_ptwrite(perfreel, scenario):
    scenario.record("_start: call f; syscall\nf: ptwrite %rax\n.again: ptwrite %rbx; ret",
                    "sync:100,_start ptw:0x1122334455667788 ptw:7,1 fup:.again tnt:T pgd", terms="tsc branch ptw")
    payloads = [hex(int(payload, 16)) for payload in scenario.perf_events("w", r"payload: (\w+)")]
    assert scenario.marks() == [("ptwrite", {"payload": payload}) for payload in payloads]
    assert (payloads, perfreel.summary()["marks"]["ptwrite"]) == (["0x1122334455667788", "0x7"], 2)
    scenario.assert_perf_agrees()


def test_ptwrite_without_branches(scenario):
    scenario.record("_start: nop\nf: ptwrite %rax", "sync:100 ptw:5,1 fup:f tsc:200 ptw:6,1 fup:f",
                    terms="tsc ptw fup_on_ptw")
    assert scenario.perf_events("w", r"payload: (\w+)") == ["0x5", "0x6"]
    assert scenario.marks() == [("ptwrite", {"payload": payload, "function": "f"}) for payload in ["0x5", "0x6"]]


def test_ptwrite_in_a_missing_program(scenario):
    scenario.record("_start: ptwrite %rax; syscall", "sync:100,_start ptw:9 pgd", terms="tsc branch ptw").path.unlink()
    assert [arguments["payload"] for _, arguments in scenario.marks()] == ["0x9"]


def test_a_window_begins_with_the_frequency_in_force(scenario):
    scenario.record(CALLS, "psb tsc:100 cbr:20 mode:64 fup:_start psbend tnt:N tsc:900 tnt:TT tip:g tnt:T pgd")
    assert scenario.marks("--time=+500ns,") == [("CPU MHz", {"value": 2000})]


def test_emulated_ptwrite(scenario):
    source = """_start: call emulate; syscall
            emulate: jmp .bits; ud2; .ascii "perf,ptwrite  "
            .bits: mov %rdi, %rax
            .rept 64; shl %rax; jc .+2; .endr; ret"""
    bits = f"{0x8badf00d12345678:064b}".translate({48: "N", 49: "T"})
    scenario.record(source, f"sync:100,_start long_tnt:{bits[:40]} long_tnt:{bits[40:]}T pgd")
    assert scenario.perf_events("w", r"payload: (\w+)") == ["0x8badf00d12345678"]
    assert scenario.marks() == [("ptwrite", {"payload": "0x8badf00d12345678"})]


def test_transactions(scenario):
    scenario.record(
        "_start: call lock; call work\n.end: syscall\nlock: xbegin .fallback\n.in: ret\n.fallback: ret\nwork: jz "
        ".commit\n.fail: nop\n.commit: xend; ret",
        "sync:100,_start tsx:begin fup:.in tnt:TN tsx:abort fup:.fail tip:.fallback tip:0x401005 tnt:T tnt:T pgd")
    assert scenario.tree() == "_start(lock work lock work [syscall])"
    assert [name for name, _ in scenario.marks()] == ["transaction_begin", "transaction_abort"]
    assert scenario.perf_events("x", r"tx abrt") == ["tx abrt"]
    scenario.assert_perf_agrees()


def test_a_transaction_commits(scenario):
    scenario.record("_start: xbegin .end\n.in: nop\n.commit: xend\n.end: syscall",
                    "sync:100,_start tsx:begin fup:.in tsx:commit fup:.commit pgd")
    assert [name for name, _ in scenario.marks()] == ["transaction_begin", "transaction_commit"]
    assert len(scenario.perf_events("x", "transactions")) == 2
    scenario.assert_perf_agrees()


def test_power_and_frequency(scenario):
    scenario.record(
        "_start: nop\n.wait: mwait; syscall",
        "psb tsc:100 cbr:20 mode:64 fup:_start psbend mwait:0x20,1 pwre:5,0 exstop:1 fup:.wait cbr:35 pwrx:5,5 pgd",
        terms="tsc branch pwr_evt")
    assert scenario.marks() == [("CPU MHz", {"value": 2000}), ("mwait", {"hints": "0x20", "extensions": 1}),
                                ("power_entry", {"c_state": 6, "sub_state": 0, "by_hardware": 0}),
                                ("execution_stop", {}), ("CPU MHz", {"value": 3500}),
                                ("power_exit", {"last_c_state": 6, "deepest_c_state": 6, "reason": "interrupt"})]
    assert sorted(scenario.perf_events("p", r"(?:freq: \d+|hints: \w+|exstop|last cstate: \d)")) == [
        "exstop", "freq: 2000", "freq: 3500", "hints: 0x20", "last cstate: 5"
    ]


def test_event_trace(scenario):
    page_fault, cr2, mode_with_interrupts = "raw:0213010e", "raw:025300efbe000000000000", "raw:9905"
    scenario.record("_start: nop\n.hit: nop\n.sti: sti; syscall",
                    f"sync:100,_start {cr2} {page_fault} fup:.hit pgd pge:.hit {mode_with_interrupts} fup:.sti pgd",
                    terms="tsc branch event")
    assert scenario.marks() == [("event_data", {"payload": "0xbeef"}), ("event", {"type": "INTR", "vector": 14}),
                                ("interrupt_flag", {"enabled": 1})]
    assert scenario.perf_events(
        "I", r"INTR|vector: \d+|PFA: \w+|IFLAG: 0->1") == ["INTR", "vector: 14", "PFA: 0xbeef", "IFLAG: 0->1"]
    assert (scenario.tree(), scenario.gaps()) == ("_start([interrupt] [syscall])", {})


def test_pebs_records_are_passed_over_in_step(perfreel, scenario):
    record = "raw:026301 raw:040d0d0d0d0d0d0d0d raw:0c0202020202020202 raw:026384 raw:0419191919 raw:0233"
    scenario.record(CALLS, f"sync:100,_start tnt:N {record} tnt:TT tip:g tnt:T pgd")
    assert (perfreel.summary()["marks"]["pebs"], scenario.gaps()) == (1, {})
    assert "pebs_not_decoded" in perfreel.warning_codes()
    scenario.assert_perf_agrees()


def test_samples_share_the_timeline(perfreel, scenario):
    program = scenario.program(CALLS)
    recording = scenario.begin(program)
    recording.sample(500, PID, program["f"])
    recording.trace(encode("sync:100,_start tnt:N tsc:1000 tnt:TT tip:g tnt:T pgd", program))
    scenario.save(recording)
    events = [event for event in perfreel.chrome()["traceEvents"] if event["ph"] != "M"]
    assert [event["ts"] for event in events] == sorted(event["ts"] for event in events)
    assert [(event["tid"], round(event["ts"], 3)) for event in events if event["ph"] == "i"] == [(PID, 0.4)]
    assert scenario.tree() == "_start(f(g) g [syscall])"
    assert perfreel.folded("--weight=samples") == {"program;f": 1}
    assert perfreel.warning_codes("--weight=samples", "-o", "samples.svg") == ["trace_left_out"]


# Less than everything


def test_address_filter(perfreel, scenario):
    scenario.record(CALLS, "sync:100,_start pgd:f pge:.back pgd:g pge:.last pgd",
                    address_filter="filter 0x1000/9@program")
    assert (scenario.tree(), scenario.gaps()) == ("_start(f g [syscall])", {})
    assert perfreel.summary()["instructions"] == 3
    scenario.assert_perf_agrees()


def test_a_filtered_function_shows_under_each_caller(scenario):
    scenario.record("_start: call a\n.one: nop\nother: call a\n.two: nop\na: ret",
                    "sync:100 mode:64 pge:a pgd:.one pge:a pgd:.two pge:a pgd:.one",
                    address_filter="filter 0x100c/1@program")
    assert scenario.tree().replace("?", "") == "_start(a) other(a) _start(a)"


def test_without_tnt(perfreel, scenario):
    program = scenario.record(CALLS, "sync:100,_start tip:.skip tip:.back tip:g tip:.last pgd",
                              terms="tsc branch notnt")
    assert scenario.tree() == "_start f _start g _start([syscall])"
    assert "no_branches" in perfreel.warning_codes()
    seen = {int(address, 16) for address in scenario.perf_script("--itrace=qi1i", "-F", "ip").split()}
    assert {program[label] for label in [".skip", ".back", "g", ".last"]} <= seen


def test_quick(scenario):
    program = scenario.record(CALLS, "sync:100,_start tnt:NTT tip:g tip:.last pgd")
    assert scenario.tree("--quick") == "_start g _start([syscall])"
    assert scenario.perf_script("--itrace=qi1i", "-F",
                                "ip").split() == [f"{program[label]:x}" for label in ["_start", "g", ".last"]]


def test_other_hardware_trace_is_named(perfreel, scenario):
    program = scenario.program(CALLS)
    recording = scenario.begin(program)
    recording.records[1] = recording.records[1][:8] + b"\x03" + recording.records[1][9:]
    recording.sample(500, PID, program["f"])
    recording.trace(b"coresight")
    scenario.save(recording)
    summary = perfreel.summary()
    assert summary["samples"] == 1
    assert "CoreSight" in str(summary["warnings"])


# Snapshots

LOOP = "_start: call serve\nserve: call f\n.back: jmp serve\nf: jz .out\n.out: ret"


def rounds(program, *times):
    return [encode(f"sync:{time},.out tip:.back tnt:NTNT tnt:N", program) for time in times]


def test_overlap_is_removed(scenario):
    program = scenario.program(LOOP)
    recording = scenario.begin(program, snapshot=True)
    rounds = [
        encode(f"sync:{time} mode:64 pge:.out tip:.back tnt:N fup:.out pgd", program) for time in range(100, 600, 100)
    ]
    for first, end, cut in [(0, 2, 0), (0, 4, 11), (2, 4, 3), (2, 5, 30)]:
        recording.trace(b"".join(rounds[first:end])[cut:])
    scenario.save(recording)
    assert scenario.tree() == f"serve?(f {' '.join(['f([interrupt])'] * 5)})"
    scenario.assert_perf_agrees()


def test_a_hole_resets_the_stack(perfreel, scenario):
    program = scenario.program(LOOP)
    recording = scenario.begin(program, snapshot=True)
    for data in rounds(program, 100, 5000, 9000):
        recording.trace(b"\x01\x40\x00" + data)
    scenario.save(recording)
    assert scenario.tree() == " ".join(["serve?(f f f f)"] * 3)
    assert sum(perfreel.folded().values()) < 100
    assert scenario.gaps() == {}
    scenario.assert_perf_agrees()


def test_stale_trace_on_the_cpu_that_a_thread_left(scenario):
    program = scenario.program("_start: call old\nold: syscall\nnew: syscall\n.on: nop; syscall\nother: syscall")
    recording = scenario.begin(program, snapshot=True)
    recording.exec(30, 101, program)
    for time, old, new, cpu in [(200, PID, 101, 0), (300, 0, PID, 1), (400, PID, 101, 1), (600, 101, PID, 1)]:
        recording.switch(time, old, new, cpu)
    recording.trace(encode("sync:100,_start pgd sync:250 mode:64 pge:other pgd", program))
    recording.trace(encode("sync:500 mode:64 pge:other pgd sync:700 mode:64 pge:.on pgd", program), cpu=1)
    scenario.save(recording)
    assert scenario.tree() == "_start(old([syscall])) new([syscall])"
    scenario.assert_perf_agrees()


def test_a_set_of_files(perfreel, scenario, tmp_path):
    """Stacks go on from file to file, but not across one that is missing."""
    program = scenario.program(CALLS)
    recording, names = scenario.begin(program), [f"perf.data.202001010000000{index}" for index in range(3)]
    parts = [
        "sync:100,_start tnt:N fup:g pgd", "tsc:1000 pge:g tnt:T fup:.skip pgd",
        "sync:2000 mode:64 pge:.skip tip:.back tip:g tnt:T pgd"
    ]
    for name, time, packets in zip(names, [900, 1900, 2900], parts):
        recording.trace(encode(packets, program), time=time)
        recording.write(tmp_path / name)
        del recording.records[3:]
    assert scenario.tree(*reversed(names)) == "_start(f(g([interrupt]) [interrupt]) g [syscall])"
    assert scenario.tree(names[0], names[2]) == "_start(f(g([interrupt]))) _start?(f g [syscall])"
    assert "missing between" in perfreel(names[0], names[2], "--strict", "-o", "csv:-", status=3).stderr


def test_trace_in_samples(perfreel, scenario):
    program = scenario.program(LOOP)
    recording = scenario.begin(program, aux_samples=True)
    for time, data in zip([150, 5050], rounds(program, 100, 5000)):
        recording.sample(time, PID, program["f"], b"\x40\x00" + data)
    scenario.save(recording)
    assert scenario.tree() == "serve?(f f f f) serve?(f f f f)"
    assert perfreel.summary()["samples"] == 2
    scenario.assert_perf_agrees()


# Listing


def test_lines(perfreel, scenario):
    scenario.record("_start: call f; syscall\nf: .byte 0x62, 0xf3, 0x7d, 0x20, 0x3f, 0x07, 0; mov %rdi, %rax; ret",
                    "sync:1000000100,_start tnt:T tsc:1000000500 pgd")
    lines = perfreel("-olisting:-").stdout.splitlines()[:4]
    by_capstone_4_and_5 = ".byte 0x62, 0xf3, 0x7d, 0x20, 0x3f, 0x07, 0x00", "vpcmpeqb (%rdi), %ymm16, %k0"
    assert lines.pop(1) in [f"100/100 1.000000300 401007 f+0x0\t{text}" for text in by_capstone_4_and_5]
    assert lines == [
        "100/100 1.000000200 401000 _start+0x0\tcallq 0x401007",
        "100/100 1.000000400 40100e f+0x7\tmovq %rdi, %rax", "100/100 1.000000500 401011 f+0xa\tretq"
    ]


def test_follows_the_selection(scenario):
    program = scenario.record(CALLS, "sync:100,_start tnt:NTT tip:g tnt:T pgd")
    assert scenario.listed("--function=g") == [(PID, program["g"])] * 2
