"""The outputs for compilers, judged by perf, llvm-profgen, BOLT, create_gcov and the compilers themselves."""
import collections
import re
import shutil
from textwrap import dedent

from support import PERFREEL, TOP, Case, require, run
from support.compilers import (BUILDS, LLVM, ROUNDS, SOURCE, counts_by_perf, fdata, functions_of, gcov_totals, hottest,
                               llvm, llvm_profile, parse_bolt, perf, recorded, replayed, sampled, stand_ins,
                               totals_and_entries)
from support.pt import KERNEL, encode
from support.scenario import Scenario
from support.simulated import simulate, workload

FORMATS = ["perfscript", "profgen", "bolt", "autofdo"]
FLAT_CONTEXTS = ["--gen-cs-nested-profile=0", "--csspgo-preinliner=0", "--csprof-merge-cold-context=0"]


class CompilerCase(Case):
    def convert(self, *arguments, formats=FORMATS):
        """Writes each format to a file of that name."""
        return self.perfreel(*arguments, *(f"-o{name}:{name}" for name in formats))

    def counts(self, *arguments):
        return parse_bolt(self.perfreel(*arguments, "-o", "bolt:-").stdout)

    def from_profgen(self, program):
        return llvm_profile("unsymbolized-profile", self.folder / "profgen", program)

    def from_perfscript(self, program, *flags):
        return llvm_profile("perfscript", self.folder / "perfscript", program, *flags)

    def refusal(self, *arguments, status=1):
        message = self.perfreel(*arguments, "-o", "profgen:out", status=status).stderr
        self.assertFalse((self.folder / "out").exists())
        return message


class Traces(CompilerCase):
    def test_counts_are_those_of_perf(self):
        for build in BUILDS:
            with self.subTest(build):
                trace, program = recorded(*build)
                ranges, branches = counts_by_perf(trace, program)
                self.assertEqual(self.counts(trace, "--profile-for", program), (ranges, branches))

                self.convert(trace, "--profile-for", program)
                _, entries = totals_and_entries(self.from_profgen(program))
                self.assertEqual((entries["often"], entries["ask_kernel"]), (ROUNDS, 100))
                self.assertNotIn("never", entries)
                starts = functions_of(program)
                for name, count in entries.items():
                    self.assertEqual(count, sum(n for (_, to), n in branches.items() if to == starts[name]), name)

    def test_every_tool_blames_the_hot_function(self):
        for build in BUILDS:
            with self.subTest(build):
                trace, program = recorded(*build)
                self.convert(trace, "--profile-for", program)
                totals = gcov_totals(self.folder / "autofdo", program)
                self.assertEqual(hottest(totals), "often")
                self.assertNotIn("never", totals)
                calls = [line.split() for line in fdata(self.folder / "bolt", program, "--pa") if " 1 often 0 " in line]
                self.assertEqual(sum(int(call[-1]) for call in calls), ROUNDS)

                totals, entries = totals_and_entries(self.from_perfscript(program, *FLAT_CONTEXTS))
                context = hottest(totals)
                self.assertRegex(context, r"^\[(main|begin):\d+(\.\d+)? @ often\]$")
                self.assertAlmostEqual(sum(entries[name] for name in entries if name.endswith("often]")), ROUNDS,
                                       delta=ROUNDS / 20)

    def test_callers_without_dwarf_do_not_empty_the_profile(self):
        llvm("clang", "-O2", "-g", "-static", SOURCE, "-o", self.folder / "lopsided")
        self.convert(simulate(self.folder, "pt", [self.folder / "lopsided"]), formats=["perfscript"])
        totals, _ = totals_and_entries(self.from_perfscript(self.folder / "lopsided", *FLAT_CONTEXTS))
        self.assertRegex(hottest(totals), r"^\[main:\d+(\.\d+)? @ often\]$")
        self.assertGreater(max(totals.values()), ROUNDS)

    def test_how_the_trace_was_cut_up_makes_no_difference(self):
        trace, program = recorded()
        expected = self.counts(trace)
        for options in [["--per-thread"], ["--cpus", "4", "--cyc"], ["--noretcomp", "--defer-tips"]]:
            with self.subTest(options):
                self.assertEqual(self.counts(replayed(trace, self.folder / "other.data", *options)), expected)

    def test_same_bytes_at_any_jobs(self):
        program = workload("detours").with_suffix("")
        written = []
        for jobs in [1, 5]:
            self.convert(workload("mixed"), "--profile-for", program, "-j", jobs)
            written.append([(self.folder / name).read_bytes() for name in FORMATS])
        self.assertEqual(*written)

    def test_signals_exceptions_and_threads_keep_the_flow_whole(self):
        ranges, branches = self.counts(workload("detours"), "--profile-for", workload("detours").with_suffix(""))
        arrivals, departures = collections.Counter(), collections.Counter()
        for (source, target), count in branches.items():
            departures[source] += count
            arrivals[target] += count
        for (start, end), count in ranges.items():
            arrivals[start] -= count
            departures[end] -= count
        self.assertEqual({address for address, count in [*arrivals.items(), *departures.items()] if count}, {0})

    def test_a_time_window_keeps_stacks_with_their_branches(self):
        trace, program = recorded()
        _, whole = self.counts(trace)
        parts = []
        for window in ["+0us,+300us", "+300001ns,+1s"]:
            self.convert(trace, "--time", window, "--profile-for", program)
            parts.append(parse_bolt((self.folder / "bolt").read_text())[1])
            totals, _ = totals_and_entries(self.from_perfscript(program, *FLAT_CONTEXTS))
            self.assertRegex(hottest(totals), r"^\[main:\d+(\.\d+)? @ often\]$")
        self.assertEqual(parts[0] + parts[1] - whole, {})
        self.assertLessEqual(sum((whole - parts[0] - parts[1]).values()), 2)

    def test_a_gap_ends_a_range(self):
        trace, program = recorded()
        whole_ranges, whole_branches = self.counts(trace)
        ranges, branches = self.counts(replayed(trace, self.folder / "gaps.data", "--overflow-every", "20000"))
        self.assertEqual(branches - whole_branches, {})
        self.assertLess(sum(branches.values()), sum(whole_branches.values()))
        self.assertGreater(sum(branches.values()), 0.8 * sum(whole_branches.values()))
        for start, end in ranges:
            self.assertTrue(any(first <= start <= end <= last for first, last in whole_ranges), (start, end))

    def test_processes_and_recordings_add_up(self):
        trace, program = recorded()
        moved = self.folder / "elsewhere"
        shutil.copy(program, moved)
        loader = re.search(r"interpreter: (.*)\]", run("readelf", "-l", program))[1]
        other = simulate(self.folder, "other", [loader, moved, "700"])
        entry = functions_of(program)["often"]
        _, branches = self.counts(trace, other, workload("ls"), "--profile-for", program)
        self.assertEqual(sum(count for (_, to), count in branches.items() if to == entry), ROUNDS + 700)


class Disturbances(Scenario):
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

    def counted(self, packets):
        """The ranges and the branches, by label. Each must have run once."""
        user, kernel = self.program(dedent(self.USER)), self.program(dedent(self.VMLINUX), "vmlinux", address=KERNEL)
        recording = self.begin(user, kernel=True)
        recording.map_kernel(kernel)
        recording.trace(encode(f"sync:100,_start {packets} fup:.end pgd", user, kernel))
        self.save(recording)
        counts = self.perfreel("--vmlinux", kernel.path, "--profile-for", user.path, "-o", "bolt:-").stdout
        labels = {address: name for name, address in user.items()} | {0: "outside"}
        tables = parse_bolt(counts)
        self.assertEqual({count for table in tables for count in table.values()}, {1})
        return tuple({(labels[first], labels[second]) for first, second in table} for table in tables)

    def test_untraced_interrupt_and_system_call(self):
        self.assertEqual(self.counted("fup:.hit pgd pge:.hit pgd pge:.after tnt:T"), self.WHOLE)

    def test_traced_kernel(self):
        packets = "fup:.hit tip:timer tip:.hit tip:entry fup:.inner tip:timer tip:.inner tip:.after tnt:T"
        self.assertEqual(self.counted(packets), self.WHOLE)

    def test_signal(self):
        ranges, branches = self.counted("fup:.hit pgd pge:handler tip:restorer pgd pge:.hit pgd pge:.after tip:.back")
        self.assertEqual(ranges, self.WHOLE[0] | {("handler", "handler"), ("restorer", "restorer")})
        self.assertEqual(branches, self.WHOLE[1] | {("outside", "handler"), ("handler", "restorer")})


class Samples(CompilerCase):
    def test_branch_stacks_give_what_perf_gives(self):
        for build in [("pie", "lld"), ("no-pie", "bfd"), ("shared", "bfd")]:
            with self.subTest(build):
                trace, program = recorded(*build)
                samples = sampled(trace, self.folder / "lbr.data", "i500il")
                self.convert(samples, "--profile-for", program)
                expected = llvm_profile("perfdata", samples, program)
                self.assertEqual(hottest(totals_and_entries(expected)[0]), "often")
                self.assertEqual(self.from_perfscript(program), expected)
                self.assertEqual(self.from_profgen(program), expected)
                if "lld" not in build:  # through perf, perf2bolt 19 misplaces code that is not aligned to a page
                    self.assertEqual(fdata(self.folder / "bolt", program, "--pa"), fdata(samples, program))

    def test_call_chains_give_contexts(self):
        trace, program = recorded("no-pie", "bfd")
        samples = sampled(trace, self.folder / "lbr.data", "i500ilg")
        self.convert(samples)
        profile = self.from_perfscript(program, *FLAT_CONTEXTS)
        self.assertRegex(hottest(totals_and_entries(profile)[0]), r"main:\d+(\.\d+)? @ often\]$")
        repeats = re.findall(r"(?m)^\d+$", (self.folder / "perfscript").read_text())
        self.assertGreater(sum(map(int, repeats)), 2 * len(repeats))

    def test_plain_samples(self):
        trace, program = recorded("no-pie", "lld")
        samples = sampled(trace, self.folder / "plain.data", "i101i")
        self.assertIn("weakest kind", self.convert(samples).stderr)
        for profile in [self.from_profgen(program), self.from_perfscript(program)]:
            self.assertEqual(hottest(totals_and_entries(profile)[0]), "often")
        for flags in [[], ["--use_lbr=false"]]:
            self.assertEqual(hottest(gcov_totals(self.folder / "autofdo", program, *flags)), "often")
        ours = sorted(line for line in (self.folder / "bolt").read_text().splitlines(True) if line.startswith("1 "))
        self.assertIn("1 usual_step/1 ", "".join(ours))
        theirs = [line for line in fdata(samples, program, "-nl") if re.match(r"1 (?!_|\S*(clones|PLT|dummy))", line)]
        self.assertEqual([line for line in ours if not line.startswith("1 _")], theirs)

    def test_text_gives_what_its_recording_gives(self):
        for build, itrace, options in [(("pie", "lld"), "i500il", "--show-mmap-events -F ip,brstack"),
                                       (("pie", "lld"), "i500ilg", "--show-mmap-events -F +brstack"),
                                       (("pie", "lld"), "i101ig", "--show-mmap-events"),
                                       (("no-pie", "bfd"), "i500il", "-F ip,brstack")]:
            with self.subTest(itrace=itrace, options=options):
                trace, program = recorded(*build)
                samples = sampled(trace, self.folder / "samples.data", itrace)
                text = perf("script", "-i", samples, *options.split()).encode()
                done = self.perfreel("-", "--profile-for", program, "-o", "perfscript:-", input=text)
                self.assertEqual(done.stdout, self.perfreel(samples, "-o", "perfscript:-").stdout)
                self.assertEqual("names no mappings" in done.stderr, "mmap" not in options)

    def test_a_trace_as_text_is_refused(self):
        (self.folder / "text").write_text(perf("script", "-i", recorded()[0], "--itrace=cr", "-F", "+flags,+addr"))
        self.assertIn("convert the perf.data", self.refusal("text"))

    def test_a_kernel_that_was_moved(self):
        linked, moved = 0xffffffff81000000, 0xffffffff9a200000
        require(f"{LLVM}/ld.lld")
        llvm("clang", "-O2", "-gdwarf-4", "-mcmodel=kernel", "-fno-pic", "-static", "-nostdlib", "-fuse-ld=lld", SOURCE,
             f"-Wl,-N,-Ttext={linked:#x},--defsym=_text=ADDR(.text),-e,main,--unresolved-symbols=ignore-all",
             "-o", self.folder / "vmlinux")
        starts = {name: address - linked + moved for name, address in functions_of(self.folder / "vmlinux").items()}
        lines = [f"swapper 0 1.0: PERF_RECORD_MMAP -1/0: [{moved:#x}(0x10000) @ {moved:#x}]: x [kernel.kallsyms]_text"]
        lines += [f"prog 7 2.{i:06}: 1 cycles: {starts['seldom' if i % 10 == 0 else 'often']:x}" for i in range(1000)]
        (self.folder / "text").write_text("\n".join(lines) + "\n")
        self.convert("text", "--profile-for", "vmlinux")
        for profile in [self.from_profgen(self.folder / "vmlinux"),
                        self.from_perfscript(self.folder / "vmlinux", "--kernel")]:
            totals, _ = totals_and_entries(profile)
            self.assertEqual(sorted(totals, key=totals.get), ["seldom", "often"])
        self.assertEqual((self.folder / "bolt").read_text(), "no_lbr\n1 seldom 0 100\n1 often 0 900\n")

    def test_more_call_stacks_than_are_held_in_memory(self):
        program = recorded("no-pie", "bfd")[1]
        often, count = functions_of(program)["often"], 12000
        branches = f" {often:#x}/{often:#x}/P/-/-/0" * 100
        with open(self.folder / "text", "w") as text:
            for i in range(count):
                text.write(f"\n\t{often + i % 300:x}\n\t{often + 1 + i // 300:x}\n{branches}\n")
        written = self.perfreel("text", "--profile-for", program, "-o", "perfscript:-").stdout
        self.assertEqual(len(set(re.findall(r"(?m)^1\n\t(\w+)\n\t(\w+)\n 0x", written))), count)

    def test_plain_samples_give_way_to_branches(self):
        trace, program = recorded()
        samples = sampled(trace, self.folder / "plain.data", "i101i")
        self.assertEqual(self.counts(trace, samples), self.counts(trace))
        self.assertIn("mixed_profile", self.warning_codes(trace, samples, "-o", "bolt:bolt"))

    def test_the_report_counts_the_samples(self):
        samples = sampled(recorded()[0], self.folder / "lbr.data", "i500il")
        count = len(perf("script", "-i", samples, "-F", "ip").splitlines())
        self.assertRegex(self.convert(samples).stderr, rf"{count:,} samples.* 1 thread")
        self.assertEqual(self.summary(samples, "-o", "bolt:bolt")["samples"], count)


class Choice(CompilerCase):
    def test_several_programs_in_one_pass(self):
        trace, library = recorded("shared", "bfd")
        programs = [library, library.with_name("lopsided")]
        self.perfreel(trace, *(f"--profile-for={program}" for program in programs), "-o", "bolt:%b.pa")
        for program in programs:
            self.assertEqual(parse_bolt((self.folder / f"{program.name}.pa").read_text()), counts_by_perf(trace, program))
        self.assertIn("%b", self.refusal(trace, *(f"--profile-for={program}" for program in programs), status=2))

    def test_the_only_binary_under_any_name(self):
        trace, library = recorded("shared", "bfd")
        shutil.copy(library, self.folder / "renamed")
        self.assertEqual(self.counts(trace, "--binary", "renamed"), self.counts(trace, "--profile-for", library))

    def test_candidates_are_listed(self):
        self.assertRegex(self.refusal(workload("mixed")), r"--profile-for FILE among .*detours \(\d+\.\d%\)")

    def test_selection(self):
        mixed, program = workload("mixed"), workload("detours").with_suffix("")
        self.assertEqual(self.counts(mixed, "--comm", "detours"), self.counts(mixed, "--profile-for", program))
        self.assertIn("none of what is selected", self.refusal(mixed, "--comm", "ls", "--profile-for", program))

    def test_another_build(self):
        self.assertIn("is not the program that was recorded",
                      self.refusal(recorded("pie", "bfd")[0], "--profile-for", recorded("pie", "lld")[1]))

    def test_another_build_without_a_build_id(self):
        def build(level):
            run("cc", level, "-Wl,--build-id=none", SOURCE, "-o", self.folder / "prog")

        build("-O2")
        trace = simulate(self.folder, "pt", [self.folder / "prog"])
        samples = sampled(trace, self.folder / "lbr.data", "i500il")
        for recording in [trace, samples]:
            self.assertTrue(all(self.counts(recording, "--profile-for", "prog")))
        build("-O0")
        for recording in [trace, samples]:
            self.assertIn("do not fit this code", self.refusal(recording, "--profile-for", "prog"))

    def test_a_program_that_did_not_run(self):
        self.assertIn("no recorded process maps", self.refusal(workload("ls"), "--profile-for", recorded()[1]))
        self.assertIn("ELF", self.refusal(workload("ls"), "--profile-for", SOURCE))

    def test_debug_information_that_the_tools_cannot_use(self):
        for flag, code in [("-gdwarf-5", "dwarf_version"), ("-g0", "no_debug_info")]:
            run("cc", "-O2", flag, SOURCE, "-o", self.folder / "prog")
            trace = simulate(self.folder, "pt", [self.folder / "prog", "10"])
            self.assertIn(code, self.warning_codes(trace, "-o", "autofdo:out"))
            self.assertNotIn(code, self.warning_codes(trace, "-o", "bolt:out"))


class Recipes(Case):
    """Runs the manual's examples as written, with the simulator in place of the CPU's counters."""

    def setUp(self):
        super().setUp()
        require("qemu-x86_64", "perf", "gcc-11", "create_gcov", f"{LLVM}/clang", f"{LLVM}/llvm-bolt")
        shutil.copy(SOURCE, self.folder / "prog.c")
        self.environment = stand_ins(self.folder / "bin") | {"HOME": str(self.folder)}
        (self.folder / "bin/perfreel").symlink_to(PERFREEL)

    def shell(self, script):
        return run("sh", "-ec", script, cwd=self.folder, env=self.environment)

    def follow(self, heading):
        manual = (TOP / "man/perfreel-compilers.7").read_text()
        section = re.search(rf"(?ms)^\.SS {heading}\n(.*?)^\.S[SH]", manual)[1]
        script = "".join(re.findall(r"(?ms)^\.EX\n(.*?)^\.EE", section))
        return self.shell(script.replace(r"\-", "-").replace(r"\(aq", "'").replace(r"\e", "\\"))

    def optimize(self, heading):
        said = self.follow(heading)
        self.assertEqual(self.shell("./prog.fast"), self.shell("./prog"))
        return said

    def assert_promotes_the_indirect_call(self):
        def mentions_usual_step(program):
            return "usual_step" in self.shell(f"objdump --disassemble=often {program}")

        self.assertEqual((mentions_usual_step("prog"), mentions_usual_step("prog.fast")), (False, True))

    def assert_saves_taken_branches(self, said):
        self.assertLess(float(re.findall(r": taken branches \((\S+)%\)", said)[-1]), -20)

    def test_clang(self):
        self.optimize("clang")
        self.assert_promotes_the_indirect_call()

    def test_clang_with_contexts(self):
        self.optimize("clang, context-sensitive")
        self.assert_promotes_the_indirect_call()

    def test_gcc(self):
        self.optimize("gcc")
        assembly = self.shell("gcc-11 -O2 -fauto-profile=prog.afdo -S -o - prog.c")
        self.assertEqual(re.findall(r"\.text\.(\w+)", assembly.split("\noften:")[0])[-1], "hot")

    def test_bolt(self):
        self.assert_saves_taken_branches(self.optimize("BOLT"))

    def test_bolt_from_plain_samples(self):
        self.assert_saves_taken_branches(self.optimize("BOLT, from plain samples"))

    def test_fleet(self):
        require("parallel")
        self.shell("clang -O2 -g prog.c -o prog; perf record -e intel_pt//u -- ./prog; printf 'a\\nb\\nc\\n' >hosts")
        self.follow("A fleet")
        merged = llvm("llvm-profdata", "merge", "--sample", "--text", self.folder / "prog.prof", "-o", "-")
        self.assertEqual(totals_and_entries(merged)[1]["often"], 3 * ROUNDS)
        self.assertRegex((self.folder / "prog.fdata").read_text(), rf" 1 often 0 0 {3 * ROUNDS}\n")
