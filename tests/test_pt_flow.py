"""Packets that steer control, and what becomes of a trace that does not fit its code."""
from support.pt import encode
from support.scenario import CALLS, PID, Scenario

WHOLE = "_start(f(g) g [syscall])"


class Packets(Scenario):
    def check(self, source, packets, tree, **options):
        self.record(source, packets, **options)
        self.assertEqual(self.tree(), tree)
        self.assertEqual(self.gaps(), {})
        self.assert_perf_agrees()

    def test_compressed_returns(self):
        self.check(CALLS, "sync:100 mode:64 pge:_start tnt:NTT tip:g tnt:T pgd", WHOLE)

    def test_uncompressed_returns(self):
        self.check(CALLS, "sync:100,_start tnt:N tip:.skip tip:.back tip:g tip:.last pgd", WHOLE, terms="tsc branch noretcomp")

    def test_an_uncompressed_return_pops_the_ring_too(self):
        self.check(CALLS, "sync:100,_start tnt:N tip:.skip tnt:T tip:g tnt:T pgd", WHOLE)

    def test_deferred_tip(self):
        self.check(CALLS, "sync:100,_start tnt:NTTT tip:g pgd", WHOLE)

    def test_long_tnt_and_padding(self):
        self.check("_start: dec %ecx; jnz _start; syscall", f"sync:100,_start pad long_tnt:{'T' * 47} pad pad tnt:TTN pgd",
                   "_start([syscall])")
        self.assertEqual(self.summary()["instructions"], 2 * 50 + 1)

    def test_compressed_addresses(self):
        self.check(CALLS, "psb tsc:100 mode:64 fup:_start,6 psbend tnt:NTT tip:g,1 tip:.last,2 pgd", WHOLE)

    def test_a_psb_clears_the_ring(self):
        self.check(CALLS, "sync:100,_start tnt:N sync:200,g sync:201,g tip:.skip tip:.back tip:g tnt:T pgd", WHOLE)

    def test_bytes_before_the_first_psb_are_passed_over(self):
        self.record(CALLS, "tnt:TTN tip:g raw:0282 sync:100,_start tnt:NTT tip:g tnt:T pgd")
        self.assertEqual((self.tree(), self.gaps()), (WHOLE, {}))

    def test_call_to_the_next_instruction(self):
        self.check("_start: call f; syscall\nf: call .here\n.here: pop %rax; ret", "sync:100,_start tnt:T pgd", "_start(f [syscall])")
        self.assertEqual(self.summary()["calls"], 2)

    def test_interrupt_within_a_block_and_before_any(self):
        self.check("_start: nop; call f; syscall\nf: nop\n.mid: nop; ret",
                   "sync:100 mode:64 pge:_start fup:_start pgd pge:_start fup:.mid pgd pge:.mid tnt:T pgd",
                   "_start([interrupt] f([interrupt]) [syscall])")

    def test_tail_calls_cold_parts_and_falling_through(self):
        self.check("_start: call f; syscall\nf: jz f.cold\n.on: jz g\nf.cold: jmp .on\ng: nop\nh: ret".replace("f.cold:", "\n.type f.cold, @function\nf.cold:"),
                   "sync:100,_start tnt:TTT pgd", "_start(f g h [syscall])")
        self.assertEqual([piece.name for piece in self.slices() if piece.args.get("tail_call")], ["g", "h"])

    def test_32_bit_code(self):
        program = self.program("_start: inc %eax; dec %eax; call f; int $0x80\nf: ret", bits=32)
        recording = self.begin(program)
        recording.trace(encode("sync:100 mode:32 pge:_start tnt:T pgd", program))
        self.save(recording)
        self.assertEqual((self.tree(), self.summary()["instructions"]), ("_start(f [syscall])", 5))
        self.assert_perf_agrees()

    def test_a_packet_across_two_records(self):
        program = self.program(CALLS)
        recording, data = self.begin(program), encode("sync:100,_start tnt:NTT tip:g tnt:T pgd", program)
        recording.trace(data[:-5])
        recording.trace(data[-5:])
        self.save(recording)
        self.assertEqual(self.tree(), WHOLE)


class Time(Scenario):
    SOURCE = "_start: nop; nop; call f; nop; nop; nop; nop; jz .end\n.end: syscall\nf: nop; ret"

    def times_of_f(self):
        piece = next(piece for piece in self.slices() if piece.name == "f")
        return piece.start, piece.end

    def test_shared_out_by_instructions(self):
        self.record(self.SOURCE, "psb tsc:1000 tma:10,0 mode:64 fup:_start psbend tnt:TN mtc:11 pgd", terms="tsc mtc branch")
        self.assertEqual(self.times_of_f(), (30, 50))

    def test_a_dropped_tick_stretches_nothing(self):
        self.record(self.SOURCE, "psb tsc:1000 tma:10,0 mode:64 fup:_start psbend tnt:TN mtc:20 pgd", terms="tsc mtc branch")
        self.assertEqual(self.times_of_f(), (30, 50))

    def test_waits_share_what_the_code_did_not_take(self):
        self.record("_start: syscall\n.on: call f; syscall\nf: jz .end\n.end: ret",
                    "sync:1000 mode:64 pge:_start pgd pge:.on tnt:N tsc:2000 tnt:T tsc:2002 pgd")
        self.assertEqual(self.times_of_f(), (999, 1002))

    def test_mtc_wraps(self):
        self.record(self.SOURCE, "psb tsc:1050 tma:255,50 mode:64 fup:_start psbend tnt:TN mtc:0 pgd", terms="tsc mtc branch")
        self.assertEqual(self.times_of_f(), (15, 25))

    def test_cycles_at_the_core_frequency(self):
        self.record(self.SOURCE, "psb tsc:1000 cbr:20 mode:64 fup:_start psbend tnt:T cyc:2000 tnt:N pgd", terms="tsc cyc branch")
        self.assertEqual(self.times_of_f(), (300, 500))
        self.assertEqual(self.marks(), [("CPU MHz", {"value": 2000})])

    def test_a_window_within_a_loop_gets_its_share_of_the_instructions(self):
        self.record("_start: dec %ecx; jnz _start; call f\nf: syscall", f"sync:1000,_start {'tnt:TTTTT ' * 100} tnt:N tsc:2003 pgd")
        counts = [[self.summary(window)["instructions"], sum(self.folded(window, "--weight=instructions").values())]
                  for window in ["--time=,+300ns", "--time=+301ns,+400ns", "--time=+401ns,"]]
        self.assertEqual(counts, [[300, 300], [100, 100], [604, 604]])

    def test_no_timestamps(self):
        program = self.program(self.SOURCE)
        recording = self.begin(program, terms="branch")
        recording.trace(encode("psb mode:64 fup:_start psbend tnt:TN pgd", program))
        self.save(recording)
        start, end = self.times_of_f()
        self.assertEqual(end - start, 2)
        self.assertIn("no_timestamps", self.warning_codes())


class Gaps(Scenario):
    def test_overflow_keeps_the_frames_that_returns_confirm(self):
        self.record(CALLS, "sync:100,_start tnt:N ovf fup:g tip:.skip tip:.back tip:g tnt:T pgd")
        self.assertEqual(self.tree(), "_start(f([gap] g) g [syscall])")
        self.assertEqual([piece.args for piece in self.slices() if piece.name == "[gap]"], [{"cause": "overflow"}])
        self.assertEqual(self.gaps(), {"overflow": 1})

    def test_overflow_drops_the_frames_that_none_confirms(self):
        self.record(CALLS + "other: syscall", "sync:100,_start tnt:N ovf fup:other pgd")
        self.assertEqual(self.tree(), "_start(f([gap])) other([syscall])")

    def test_mismatch_resumes_at_the_next_address(self):
        program = self.record(CALLS, "sync:100,_start tip:.back tip:g tnt:T pgd")
        self.assertEqual((self.tree(), self.gaps()), ("_start(f([gap]) g [syscall])", {"mismatch": 1}))
        told = self.perfreel("-v", "-ofolded:-").stderr
        self.assertRegex(told, rf"at offset \d+ does not fit the code at {program['f']:#x}, in f ")
        self.assertRegex(told, rf"TIP {program['.back']:#x}; .* je {program['.skip']:#x}")

    def test_garbage_is_passed_over_to_the_next_psb(self):
        self.record(CALLS, "sync:100,_start tnt:N raw:02ff tip:g sync:200,.back tip:g tnt:T pgd")
        self.assertEqual((self.tree(), self.gaps()), ("_start(f([gap]) g [syscall])", {"mismatch": 1}))

    def test_a_loop_without_packets_ends(self):
        self.record("_start: jmp _start", "sync:100,_start tnt:T")
        self.assertEqual(self.gaps(), {"mismatch": 1})

    def test_missing_code_that_calls_back(self):
        self.record("_start: call *%rax\n.back: syscall\ncallback: ret", "sync:100,_start tip:0x7000 tnt:TN tip:callback tip:0x7010 tnt:N tip:.back pgd")
        self.assertEqual(self.tree(), "_start([unknown]([gap] callback [gap]) [syscall])")
        self.assertEqual(self.gaps(), {"missing_code": 2})

    def test_a_run_on_a_cpu_whose_trace_is_not_there(self):
        self.record(CALLS, "sync:100,_start tnt:N fup:g pgd sync:900 mode:64 pge:.back tip:g tnt:T pgd")
        self.assertEqual((self.tree(), self.gaps()), ("_start(f(g([interrupt] [gap])) g [syscall])", {"lost": 1}))

    def test_a_full_buffer(self):
        program = self.program(CALLS)
        recording = self.begin(program)
        recording.trace(encode("sync:100,_start tnt:N", program), was_full=True)
        recording.trace(encode("tnt:T sync:900,.back tip:g tnt:T pgd", program))
        self.save(recording)
        self.assertEqual((self.tree(), self.gaps()), ("_start(f([gap]) g [syscall])", {"lost": 1}))
        self.assertIn("Lost trace data", self.perf_script("--itrace=e"))

    def test_trace_that_the_kernel_calls_partial(self):
        program = self.program(CALLS)
        recording = self.begin(program)
        recording.trace(encode("sync:100,_start tnt:NTT tip:g tnt:T pgd", program), is_partial=True)
        self.save(recording)
        self.assertIn("an incomplete trace", self.perfreel("--strict", status=3).stderr)


class Errata(Scenario):
    BROADWELL, SKYLAKE, APOLLO_LAKE = 0x3d, 0x5e, 0x5c

    def test_bdm70_fup_in_a_psb_before_tracing_is_on(self):
        self.record(CALLS, "sync:100,f pge:_start tnt:NTT tip:g tnt:T pgd", model=self.BROADWELL)
        self.assertEqual((self.tree(), self.gaps()), (WHOLE, {}))
        self.assert_perf_agrees()

    def test_bdm64_wrong_target_before_an_abort(self):
        source = "_start: nop\n.in: jmp *%rax\n.right: nop\n.wrong: jz .wrong\n.fallback: syscall"
        packets = "sync:100,_start tsx:begin fup:.in tip:.wrong tsx:abort fup:.right tip:.fallback pgd"
        for model, gaps in [(self.BROADWELL, {}), (self.SKYLAKE, {"mismatch": 1})]:
            self.record(source, packets, model=model)
            self.assertEqual(self.gaps(), gaps)
            self.assert_perf_agrees()

    def test_skd007_overflow_within_a_cyc(self):
        """perf is no judge here: it misses the overflow."""
        self.record(CALLS, "sync:100,_start tnt:N raw:07 ovf fup:.back tip:g tnt:T pgd", model=self.SKYLAKE, terms="tsc cyc branch")
        self.assertEqual((self.tree(), self.gaps()), ("_start(f([gap]) g [syscall])", {"overflow": 1}))

    def test_skd010_no_fup_after_an_overflow(self):
        self.record(CALLS, "sync:100,_start tnt:N ovf tnt:T tip:.back tip:g tnt:T pgd", model=self.SKYLAKE)
        self.assertEqual((self.tree(), self.gaps()), ("_start(f([gap]) g [syscall])", {"overflow": 1}))
        self.assert_perf_agrees()

    def test_apl12_fup_after_an_overflow_while_tracing_is_off(self):
        self.record(CALLS, "sync:100,_start tnt:N ovf fup:g pge:.back tip:g tnt:T pgd", model=self.APOLLO_LAKE)
        self.assertEqual((self.tree(), self.gaps()), ("_start(f([gap]) g [syscall])", {"overflow": 1}))
        self.assert_perf_agrees()

    def test_skd022_fup_at_a_vm_entry(self):
        for instruction, count in [("vmresume", 2), ("sysretq", 1)]:
            self.record(f"_start: nop\n.last: {instruction}", "sync:100,_start fup:.last pgd", model=self.SKYLAKE)
            self.assertEqual(self.summary()["instructions"], count)

    def test_skl014_no_address_on_leaving_a_filter(self):
        self.record(CALLS, "sync:100,_start pgd pge:.back pgd:g pge:.last pgd", model=self.SKYLAKE, address_filter="filter 0x1000/9@program")
        self.assertEqual((self.tree(), self.summary()["instructions"]), ("_start(f g [syscall])", 3))
        self.assert_perf_agrees()


class Threads(Scenario):
    FORKS = "_start: call spawn\n.back: call work\n.last: syscall\nspawn: syscall\n.forked: ret\nwork: ret"

    def test_migration_and_time_off_the_cpu(self):
        program = self.program(self.FORKS)
        recording = self.begin(program)
        recording.switch(200, PID, 0)
        recording.switch(500, 0, PID, cpu=1)
        recording.trace(encode("sync:600 mode:64 pge:.forked tip:.back tnt:T pgd", program), cpu=1)
        recording.trace(encode("sync:100,_start pgd", program))
        self.save(recording)
        self.assertEqual(self.tree(), "_start(spawn([syscall]([off-cpu])) work [syscall])")
        self.assertEqual(self.folded("--group-by=none")["_start;spawn;[syscall];[off-cpu]"], 300)

    def test_sched_switch_on_an_old_kernel(self):
        program = self.program(self.FORKS)
        recording = self.begin(program, old_kernel=True)
        recording.exec(30, 101, program)
        recording.switch(200, PID, 101)
        recording.switch(500, 101, PID)
        recording.trace(encode("sync:100,_start pgd tsc:300 pge:_start pgd tsc:600 pge:.forked tip:.back tnt:T pgd", program))
        self.save(recording)
        self.assertEqual(self.tree(), "_start(spawn([syscall]([off-cpu])) work [syscall])")
        self.assertEqual(self.tree(tid=101), "_start(spawn([syscall]))")
        self.assert_perf_agrees()

    def test_a_child_starts_on_its_parents_stack(self):
        program = self.program(self.FORKS)
        recording = self.begin(program)
        recording.fork(150, PID, 101)
        recording.switch(900, 0, 101, cpu=1)
        recording.trace(encode("sync:100,_start pgd tsc:200 pge:.forked tnt:TT pgd", program))
        recording.trace(encode("sync:1000 mode:64 pge:.forked tip:.back tnt:T pgd", program), cpu=1)
        self.save(recording)
        self.assertEqual(self.tree(tid=101), "_start(spawn work [syscall])")
        self.assert_perf_agrees()

    def test_exec_and_a_mapping_over_another(self):
        first, second = self.program("_start: call old\nold: syscall", "first"), self.program("_start: nop; syscall\n.on: call new\nnew: syscall", "second")
        third = self.program("_start: nop; syscall\n.on: call newer\nnewer: syscall", "third")
        recording = self.begin(first)
        recording.exec(150, PID, second)
        recording.map(250, PID, third)
        recording.trace(encode("sync:100,_start pgd tsc:200 pge:_start pgd tsc:300 pge:.on pgd", second))
        self.save(recording)
        self.assertEqual(set(self.folded("--weight=instructions")), {"first;_start", "first;_start;old", "second;_start", "second;_start;newer"})

    def test_a_pid_that_is_used_again(self):
        first, second = self.program("_start: syscall", "first"), self.program("_start: nop; nop; syscall", "second")
        recording = self.begin(first)
        recording.exit(150, PID)
        recording.switch(160, PID, 1)
        recording.fork(170, 1, PID)
        recording.switch(180, 1, PID)
        recording.exec(190, PID, second)
        recording.trace(encode("sync:100,_start pgd sync:200 mode:64 pge:_start pgd", first))
        self.save(recording)
        self.assertEqual(self.folded("--weight=instructions"), {"first;_start": 1, "second;_start": 3})
        self.assertEqual(len({piece.pid for piece in self.slices()}), 2)

    def test_a_start_in_mid_stack(self):
        self.record(CALLS, "sync:100,.skip tip:.back tip:g tnt:T pgd")
        self.assertEqual(self.tree(), "_start?(f g [syscall])")

    def test_a_signal_after_an_interrupt_and_another_straight_after(self):
        self.record("_start: call f; syscall\nf: nop\n.hit: ret\nhandler: ret\nrestorer: syscall",
                    "sync:100,_start fup:.hit pgd pge:handler tip:restorer pgd pge:handler tip:restorer pgd pge:.hit tip:0x401005 pgd")
        self.assertEqual(self.tree(), "_start(f([interrupt] handler restorer([syscall]) handler restorer([syscall])) [syscall])")

    def test_a_handler_that_sends_the_thread_on_a_detour(self):
        self.record("_start: call f; syscall\nf: nop\n.hit: ret\nhandler: ret\nrestorer: syscall\npreempt: ret",
                    "sync:100,_start fup:.hit pgd pge:handler tip:restorer pgd pge:preempt tip:.hit tip:0x401005 pgd")
        self.assertEqual(self.tree(), "_start(f([interrupt] handler restorer([syscall]) preempt) [syscall])")

    def test_a_longjmp_that_no_return_settles_is_inferred(self):
        self.record("_start: call f\nf: call setjmp\n.land: jz .leap; js .end; call f\n.leap: call leap\n.end: syscall\nsetjmp: ret\nleap: mov %r8, %rsp; jmp *%rdx",
                    "sync:100,_start tnt:TNNTT tip:.land tnt:NT pgd")
        self.assertEqual(self.tree(), "_start(f(setjmp f(setjmp leap? [syscall])))")
        self.assertEqual(self.summary("-ot.pftrace")["inferred_slices"], 1)

    def test_a_handler_that_jumps_again_goes_further_out(self):
        self.record("_start: call f\nf: call setjmp\n.land: jz .leap; js .end; call f\n.leap: call leap\n.end: syscall\nsetjmp: ret\nleap: mov %r8, %rsp; jmp *%rdx",
                    "sync:100,_start tnt:TNNTT tip:.land tnt:T tip:.land tnt:NT pgd")
        self.assertEqual(self.tree(), "_start(f(setjmp f?(setjmp leap? leap) [syscall]))")
