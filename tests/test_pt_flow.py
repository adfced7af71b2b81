"""Packets that steer control, and what becomes of a trace that does not fit its code."""
import re

from support.pt import encode
from support.scenario import CALLS, PID

WHOLE = "_start(f(g) g [syscall])"

# Packets


def check(scenario, source, packets, tree, **options):
    scenario.record(source, packets, **options)
    assert scenario.tree() == tree
    assert scenario.gaps() == {}
    scenario.assert_perf_agrees()


def test_compressed_returns(scenario):
    check(scenario, CALLS, "sync:100 mode:64 pge:_start tnt:NTT tip:g tnt:T pgd", WHOLE)


def test_uncompressed_returns(scenario):
    check(scenario, CALLS, "sync:100,_start tnt:N tip:.skip tip:.back tip:g tip:.last pgd", WHOLE,
          terms="tsc branch noretcomp")


def test_an_uncompressed_return_pops_the_ring_too(scenario):
    check(scenario, CALLS, "sync:100,_start tnt:N tip:.skip tnt:T tip:g tnt:T pgd", WHOLE)


def test_deferred_tip(scenario):
    check(scenario, CALLS, "sync:100,_start tnt:NTTT tip:g pgd", WHOLE)


def test_long_tnt_and_padding(perfreel, scenario):
    check(scenario, "_start: dec %ecx; jnz _start; syscall",
          f"sync:100,_start pad long_tnt:{'T' * 47} pad pad tnt:TTN pgd", "_start([syscall])")
    assert perfreel.summary()["instructions"] == 2 * 50 + 1


def test_compressed_addresses(scenario):
    check(scenario, CALLS, "psb tsc:100 mode:64 fup:_start,6 psbend tnt:NTT tip:g,1 tip:.last,2 pgd", WHOLE)


def test_a_psb_clears_the_ring(scenario):
    check(scenario, CALLS, "sync:100,_start tnt:N sync:200,g sync:201,g tip:.skip tip:.back tip:g tnt:T pgd", WHOLE)


def test_bytes_before_the_first_psb_are_passed_over(scenario):
    scenario.record(CALLS, "tnt:TTN tip:g raw:0282 sync:100,_start tnt:NTT tip:g tnt:T pgd")
    assert (scenario.tree(), scenario.gaps()) == (WHOLE, {})


def test_call_to_the_next_instruction(perfreel, scenario):
    check(scenario, "_start: call f; syscall\nf: call .here\n.here: pop %rax; ret", "sync:100,_start tnt:T pgd",
          "_start(f [syscall])")
    assert perfreel.summary()["calls"] == 2


def test_interrupt_within_a_block_and_before_any(scenario):
    check(scenario, "_start: nop; call f; syscall\nf: nop\n.mid: nop; ret",
          "sync:100 mode:64 pge:_start fup:_start pgd pge:_start fup:.mid pgd pge:.mid tnt:T pgd",
          "_start([interrupt] f([interrupt]) [syscall])")


def test_tail_calls_cold_parts_and_falling_through(perfreel, scenario):
    check(
        scenario, "_start: call f; syscall\nf: jz f.cold\n.on: jz g\nf.cold: jmp .on\ng: nop\nh: ret".replace(
            "f.cold:", "\n.type f.cold, @function\nf.cold:"), "sync:100,_start tnt:TTT pgd", "_start(f g h [syscall])")
    assert [piece.name for piece in perfreel.slices() if piece.args.get("tail_call")] == ["g", "h"]


def test_32_bit_code(perfreel, scenario):
    program = scenario.program("_start: inc %eax; dec %eax; call f; int $0x80\nf: ret", bits=32)
    recording = scenario.begin(program)
    recording.trace(encode("sync:100 mode:32 pge:_start tnt:T pgd", program))
    scenario.save(recording)
    assert (scenario.tree(), perfreel.summary()["instructions"]) == ("_start(f [syscall])", 5)
    scenario.assert_perf_agrees()


def test_a_packet_across_two_records(scenario):
    program = scenario.program(CALLS)
    recording, data = scenario.begin(program), encode("sync:100,_start tnt:NTT tip:g tnt:T pgd", program)
    recording.trace(data[:-5])
    recording.trace(data[-5:])
    scenario.save(recording)
    assert scenario.tree() == WHOLE


# Time

SOURCE = "_start: nop; nop; call f; nop; nop; nop; nop; jz .end\n.end: syscall\nf: nop; ret"


def times_of_f(perfreel):
    piece = next(piece for piece in perfreel.slices() if piece.name == "f")
    return piece.start, piece.end


def test_shared_out_by_instructions(perfreel, scenario):
    scenario.record(SOURCE, "psb tsc:1000 tma:10,0 mode:64 fup:_start psbend tnt:TN mtc:11 pgd", terms="tsc mtc branch")
    assert times_of_f(perfreel) == (30, 50)


def test_a_dropped_tick_stretches_nothing(perfreel, scenario):
    scenario.record(SOURCE, "psb tsc:1000 tma:10,0 mode:64 fup:_start psbend tnt:TN mtc:20 pgd", terms="tsc mtc branch")
    assert times_of_f(perfreel) == (30, 50)


def test_waits_share_what_the_code_did_not_take(perfreel, scenario):
    scenario.record("_start: syscall\n.on: call f; syscall\nf: jz .end\n.end: ret",
                    "sync:1000 mode:64 pge:_start pgd pge:.on tnt:N tsc:2000 tnt:T tsc:2002 pgd")
    assert times_of_f(perfreel) == (999, 1002)


def test_mtc_wraps(perfreel, scenario):
    scenario.record(SOURCE, "psb tsc:1050 tma:255,50 mode:64 fup:_start psbend tnt:TN mtc:0 pgd",
                    terms="tsc mtc branch")
    assert times_of_f(perfreel) == (15, 25)


def test_cycles_at_the_core_frequency(perfreel, scenario):
    scenario.record(SOURCE, "psb tsc:1000 cbr:20 mode:64 fup:_start psbend tnt:T cyc:2000 tnt:N pgd",
                    terms="tsc cyc branch")
    assert times_of_f(perfreel) == (300, 500)
    assert scenario.marks() == [("CPU MHz", {"value": 2000})]


def test_a_window_within_a_loop_gets_its_share_of_the_instructions(perfreel, scenario):
    scenario.record("_start: dec %ecx; jnz _start; call f\nf: syscall",
                    f"sync:1000,_start {'tnt:TTTTT ' * 100} tnt:N tsc:2003 pgd")
    counts = [[
        perfreel.summary(window)["instructions"],
        sum(perfreel.folded(window, "--weight=instructions").values())
    ] for window in ["--time=,+300ns", "--time=+301ns,+400ns", "--time=+401ns,"]]
    assert counts == [[300, 300], [100, 100], [604, 604]]


def test_no_timestamps(perfreel, scenario):
    program = scenario.program(SOURCE)
    recording = scenario.begin(program, terms="branch")
    recording.trace(encode("psb mode:64 fup:_start psbend tnt:TN pgd", program))
    scenario.save(recording)
    start, end = times_of_f(perfreel)
    assert end - start == 2
    assert "no_timestamps" in perfreel.warning_codes()


# Gaps


def test_overflow_keeps_the_frames_that_returns_confirm(perfreel, scenario):
    scenario.record(CALLS, "sync:100,_start tnt:N ovf fup:g tip:.skip tip:.back tip:g tnt:T pgd")
    assert scenario.tree() == "_start(f([gap] g) g [syscall])"
    assert [piece.args for piece in perfreel.slices() if piece.name == "[gap]"] == [{"cause": "overflow"}]
    assert scenario.gaps() == {"overflow": 1}


def test_overflow_drops_the_frames_that_none_confirms(scenario):
    scenario.record(CALLS + "other: syscall", "sync:100,_start tnt:N ovf fup:other pgd")
    assert scenario.tree() == "_start(f([gap])) [truncated](other([syscall]))"


def test_overflow_in_a_rare_callee_is_filled_from_a_place_like_its_caller(scenario):
    scenario.record(
        "_start: call loop\nloop: call check; call work\ncheck: jz .usual; call rare\n.usual: ret\n"
        "rare: jz .out\n.out: ret\nwork: js .done; call leaf; call loop\n.done: syscall\nleaf: ret",
        "sync:100,_start tnt:NT ovf tsc:200 fup:work tnt:NTTTNT tnt:TTT pgd")
    assert scenario.tree() == (
        "_start(loop(check(rare([gap])) work?(leaf loop(check work(leaf loop(check work([syscall])))))))")


def test_a_longjmp_to_a_frame_that_was_entered_in_an_overflow_keeps_the_outer_ones(scenario):
    scenario.record(
        "_start: call try; hlt\ntry: call step\n.land: ret\nstep: jz .throw; call guard\n.back: syscall\n"
        ".throw: call leap\nguard: call try\n.guarded: ret\nleap: mov %r8, %rsp; jmp *%rdx",
        "sync:100,_start fup:step pgd pge:step ovf fup:.throw tip:.land tip:.guarded tip:.back pgd")
    assert scenario.tree() == "_start(try(step([interrupt] [gap] leap guard?(try) [syscall])))"


def test_mismatch_resumes_at_the_next_address(perfreel, scenario):
    program = scenario.record(CALLS, "sync:100,_start tip:.back tip:g tnt:T pgd")
    assert (scenario.tree(), scenario.gaps()) == ("_start(f([gap]) g [syscall])", {"mismatch": 1})
    told = perfreel("-v", "-ofolded:-").stderr
    assert re.search(rf"at offset \d+ does not fit the code at {program['f']:#x}, in f ", told)
    assert re.search(rf"TIP {program['.back']:#x}; .* je {program['.skip']:#x}", told)


def test_garbage_is_passed_over_to_the_next_psb(scenario):
    scenario.record(CALLS, "sync:100,_start tnt:N raw:02ff tip:g sync:200,.back tip:g tnt:T pgd")
    assert (scenario.tree(), scenario.gaps()) == ("_start(f([gap]) g [syscall])", {"mismatch": 1})


def test_a_loop_without_packets_ends(scenario):
    scenario.record("_start: jmp _start", "sync:100,_start tnt:T")
    assert scenario.gaps() == {"mismatch": 1}


def test_a_loop_without_packets_is_left_within_a_few_laps(perfreel, scenario):
    scenario.record("_start: call f\nf: call g\ng: jmp f", "sync:100,_start " + "tnt:T tip:_start " * 50)
    assert scenario.gaps() == {"mismatch": 50}
    assert perfreel.summary()["calls"] <= 50 * 4 and len(scenario.listed()) <= 50 * 8


def test_missing_code_that_calls_back(scenario):
    scenario.record("_start: call *%rax\n.back: syscall\ncallback: ret",
                    "sync:100,_start tip:0x7000 tnt:TN tip:callback tip:0x7010 tnt:N tip:.back pgd")
    assert scenario.tree() == "_start([unknown]([gap] callback [gap]) [syscall])"
    assert scenario.gaps() == {"missing_code": 2}


def test_a_run_on_a_cpu_whose_trace_is_not_there(scenario):
    scenario.record(CALLS, "sync:100,_start tnt:N fup:g pgd sync:900 mode:64 pge:.back tip:g tnt:T pgd")
    assert (scenario.tree(), scenario.gaps()) == ("_start(f(g([interrupt] [gap])) g [syscall])", {"lost": 1})


def test_a_full_buffer(scenario):
    program = scenario.program(CALLS)
    recording = scenario.begin(program)
    recording.trace(encode("sync:100,_start tnt:N", program), was_full=True)
    recording.trace(encode("tnt:T sync:900,.back tip:g tnt:T pgd", program))
    scenario.save(recording)
    assert (scenario.tree(), scenario.gaps()) == ("_start(f([gap]) g [syscall])", {"lost": 1})
    assert "Lost trace data" in scenario.perf_script("--itrace=e")


def test_trace_that_the_kernel_calls_partial(perfreel, scenario):
    program = scenario.program(CALLS)
    recording = scenario.begin(program)
    recording.trace(encode("sync:100,_start tnt:NTT tip:g tnt:T pgd", program), is_partial=True)
    scenario.save(recording)
    assert "an incomplete trace" in perfreel("--strict", status=3).stderr


# Errata

BROADWELL, SKYLAKE, APOLLO_LAKE = 0x3d, 0x5e, 0x5c


def test_bdm70_fup_in_a_psb_before_tracing_is_on(scenario):
    scenario.record(CALLS, "sync:100,f pge:_start tnt:NTT tip:g tnt:T pgd", model=BROADWELL)
    assert (scenario.tree(), scenario.gaps()) == (WHOLE, {})
    scenario.assert_perf_agrees()


def test_bdm64_wrong_target_before_an_abort(scenario):
    source = "_start: nop\n.in: jmp *%rax\n.right: nop\n.wrong: jz .wrong\n.fallback: syscall"
    packets = "sync:100,_start tsx:begin fup:.in tip:.wrong tsx:abort fup:.right tip:.fallback pgd"
    for model, gaps in [(BROADWELL, {}), (SKYLAKE, {"mismatch": 1})]:
        scenario.record(source, packets, model=model)
        assert scenario.gaps() == gaps
        scenario.assert_perf_agrees()


def test_skd007_overflow_within_a_cyc(scenario):
    """perf is no judge here: it misses the overflow."""
    scenario.record(CALLS, "sync:100,_start tnt:N raw:07 ovf fup:.back tip:g tnt:T pgd", model=SKYLAKE,
                    terms="tsc cyc branch")
    assert (scenario.tree(), scenario.gaps()) == ("_start(f([gap]) g [syscall])", {"overflow": 1})


def test_skd010_no_fup_after_an_overflow(scenario):
    scenario.record(CALLS, "sync:100,_start tnt:N ovf tnt:T tip:.back tip:g tnt:T pgd", model=SKYLAKE)
    assert (scenario.tree(), scenario.gaps()) == ("_start(f([gap]) g [syscall])", {"overflow": 1})
    scenario.assert_perf_agrees()


def test_apl12_fup_after_an_overflow_while_tracing_is_off(scenario):
    scenario.record(CALLS, "sync:100,_start tnt:N ovf fup:g pge:.back tip:g tnt:T pgd", model=APOLLO_LAKE)
    assert (scenario.tree(), scenario.gaps()) == ("_start(f([gap]) g [syscall])", {"overflow": 1})
    scenario.assert_perf_agrees()


def test_skd022_fup_at_a_vm_entry(perfreel, scenario):
    for instruction, count in [("vmresume", 2), ("sysretq", 1)]:
        scenario.record(f"_start: nop\n.last: {instruction}", "sync:100,_start fup:.last pgd", model=SKYLAKE)
        assert perfreel.summary()["instructions"] == count


def test_skl014_no_address_on_leaving_a_filter(perfreel, scenario):
    scenario.record(CALLS, "sync:100,_start pgd pge:.back pgd:g pge:.last pgd", model=SKYLAKE,
                    address_filter="filter 0x1000/9@program")
    assert (scenario.tree(), perfreel.summary()["instructions"]) == ("_start(f g [syscall])", 3)
    scenario.assert_perf_agrees()


# Threads

FORKS = "_start: call spawn\n.back: call work\n.last: syscall\nspawn: syscall\n.forked: ret\nwork: ret"


def test_migration_and_time_off_the_cpu(perfreel, scenario):
    program = scenario.program(FORKS)
    recording = scenario.begin(program)
    recording.switch(200, PID, 0)
    recording.switch(500, 0, PID, cpu=1)
    recording.trace(encode("sync:600 mode:64 pge:.forked tip:.back tnt:T pgd", program), cpu=1)
    recording.trace(encode("sync:100,_start pgd", program))
    scenario.save(recording)
    assert scenario.tree() == "_start(spawn([syscall]([off-cpu])) work [syscall])"
    assert perfreel.folded("--group-by=none")["_start;spawn;[syscall];[off-cpu]"] == 300


def test_sched_switch_on_an_old_kernel(scenario):
    program = scenario.program(FORKS)
    recording = scenario.begin(program, old_kernel=True)
    recording.exec(30, 101, program)
    recording.switch(200, PID, 101)
    recording.switch(500, 101, PID)
    recording.trace(
        encode("sync:100,_start pgd tsc:300 pge:_start pgd tsc:600 pge:.forked tip:.back tnt:T pgd", program))
    scenario.save(recording)
    assert scenario.tree() == "_start(spawn([syscall]([off-cpu])) work [syscall])"
    assert scenario.tree(tid=101) == "_start(spawn([syscall]))"
    scenario.assert_perf_agrees()


def test_a_child_starts_on_its_parents_stack(scenario):
    program = scenario.program(FORKS)
    recording = scenario.begin(program)
    recording.fork(150, PID, 101)
    recording.switch(900, 0, 101, cpu=1)
    recording.trace(encode("sync:100,_start pgd tsc:200 pge:.forked tnt:TT pgd", program))
    recording.trace(encode("sync:1000 mode:64 pge:.forked tip:.back tnt:T pgd", program), cpu=1)
    scenario.save(recording)
    assert scenario.tree(tid=101) == "_start(spawn work [syscall])"
    scenario.assert_perf_agrees()


def test_exec_and_a_mapping_over_another(perfreel, scenario):
    first, second = scenario.program("_start: call old\nold: syscall",
                                     "first"), scenario.program("_start: nop; syscall\n.on: call new\nnew: syscall",
                                                                "second")
    third = scenario.program("_start: nop; syscall\n.on: call newer\nnewer: syscall", "third")
    recording = scenario.begin(first)
    recording.exec(150, PID, second)
    recording.map(250, PID, third)
    recording.trace(encode("sync:100,_start pgd tsc:200 pge:_start pgd tsc:300 pge:.on pgd", second))
    scenario.save(recording)
    assert set(perfreel.folded("--weight=instructions")) == {
        "first;_start", "first;_start;old", "second;_start", "second;_start;newer"
    }


def test_a_pid_that_is_used_again(perfreel, scenario):
    first, second = scenario.program("_start: syscall", "first"), scenario.program("_start: nop; nop; syscall",
                                                                                   "second")
    recording = scenario.begin(first)
    recording.exit(150, PID)
    recording.switch(160, PID, 1)
    recording.fork(170, 1, PID)
    recording.switch(180, 1, PID)
    recording.exec(190, PID, second)
    recording.trace(encode("sync:100,_start pgd sync:200 mode:64 pge:_start pgd", first))
    scenario.save(recording)
    assert perfreel.folded("--weight=instructions") == {"first;_start": 1, "second;_start": 3}
    assert len({piece.pid for piece in perfreel.slices()}) == 2


def test_a_start_in_mid_stack(scenario):
    scenario.record(CALLS, "sync:100,.skip tip:.back tip:g tnt:T pgd")
    assert scenario.tree() == "_start?(f g [syscall])"


def test_a_signal_after_an_interrupt_and_another_straight_after(scenario):
    scenario.record(
        "_start: call f; syscall\nf: nop\n.hit: ret\nhandler: ret\nrestorer: syscall",
        "sync:100,_start fup:.hit pgd pge:handler tip:restorer pgd pge:handler tip:restorer pgd pge:.hit "
        "tip:0x401005 pgd"
    )
    assert scenario.tree() == "_start(f([interrupt] handler restorer([syscall]) handler restorer([syscall])) [syscall])"


def test_a_handler_that_sends_the_thread_on_a_detour(scenario):
    scenario.record("_start: call f; syscall\nf: nop\n.hit: ret\nhandler: ret\nrestorer: syscall\npreempt: ret",
                    "sync:100,_start fup:.hit pgd pge:handler tip:restorer pgd pge:preempt tip:.hit tip:0x401005 pgd")
    assert scenario.tree() == "_start(f([interrupt] handler restorer([syscall]) preempt) [syscall])"


def test_a_longjmp_that_no_return_settles_is_inferred(perfreel, scenario):
    scenario.record(
        "_start: call f\nf: call setjmp\n.land: jz .leap; js .end; call f\n.leap: call leap\n.end: syscall\nsetjmp: "
        "ret\nleap: mov %r8, %rsp; jmp *%rdx",
        "sync:100,_start tnt:TNNTT tip:.land tnt:NT pgd")
    assert scenario.tree() == "_start(f(setjmp f(setjmp leap? [syscall])))"
    assert perfreel.summary("-ot.pftrace")["inferred_slices"] == 1


def test_a_handler_that_jumps_again_goes_further_out(scenario):
    scenario.record(
        "_start: call f\nf: call setjmp\n.land: jz .leap; js .end; call f\n.leap: call leap\n.end: syscall\nsetjmp: "
        "ret\nleap: mov %r8, %rsp; jmp *%rdx",
        "sync:100,_start tnt:TNNTT tip:.land tnt:T tip:.land tnt:NT pgd")
    assert scenario.tree() == "_start(f(setjmp f?(setjmp leap? leap) [syscall]))"
