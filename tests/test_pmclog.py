"""FreeBSD pmcstat logs, written here in each layout."""
import gzip
import itertools
import platform
import random
import shutil
import unittest

import support
from support.examples import run_examples
from support.pmclog import KERNEL, Image, Log, kernel_base, root

LAYOUTS = list(itertools.product((3, 9, 10), (32, 64)))
CPU0, CPU1 = 0x0700, 0x100700


class Machine:
    def __init__(self, bits):
        if platform.machine() != "x86_64":
            raise unittest.SkipTest("needs a compiler for x86")
        self.root = root(bits)
        high = 0x800000000 if bits == 64 else 0x28000000
        self.calc, self.static = Image(self.root, "/bin/calc"), Image(self.root, "/bin/static")
        self.pie = Image(self.root, "/bin/pie", 0x1021000)
        self.linker = Image(self.root, "/libexec/ld-elf.so.1", high)
        self.libm = Image(self.root, "/lib/libm.so.5", high + 0x240000)
        self.kernel = Image(self.root, "/boot/kernel/kernel")
        self.zfs = Image(self.root, "/boot/kernel/zfs.ko", kernel_base(bits) + 0x2000000)

    def start(self, log, pid, program):
        if program is self.static:
            log.exec(pid, program.path, program.symbols["main"])
        else:
            log.exec(pid, program.path, self.linker.base + self.linker.symbols["start"], self.linker.base, program.base)


def session(version, bits, order="<"):
    """A system-wide log with a little of everything, and the stacks that it holds."""
    m, log = Machine(bits), Log(version, bits, order)
    folder = "/boot/kernel/" if version == 10 else ""
    log.counter(CPU0, 0x2A)
    log.counter(CPU1, 0x2A)
    log.process(0, "kernel")
    log.thread(0, 100001, "kernel")
    log.map(KERNEL, kernel_base(bits), folder + "kernel")
    log.map(KERNEL, m.zfs.base, folder + "zfs.ko")
    m.start(log, 40, m.calc)
    log.sample(40, 100040, CPU0, m.linker("bind", "start"))
    log.map(40, m.libm.code, m.libm.path)
    for cpu in 0, 1, 0:
        log.sample(40, 100040, (CPU0, CPU1)[cpu], m.libm("reduce", "sine") + m.calc("evaluate", "main"), cpu)
    log.sample(40, 100040, CPU0, m.zfs("zfs_read") + m.kernel("sys_read", "syscall") + m.calc("parse", "main"),
               is_user=False)
    log.sample(0, 100001, CPU1, m.kernel("idle"), cpu=1, is_user=False)
    log.fork(40, 41)
    log.process(41, "calc")
    log.sample(41, 100041, CPU1, m.libm("sine") + m.calc("main"), cpu=1)
    m.start(log, 41, m.static)
    log.sample(41, 100041, CPU1, m.static("spin", "main"), cpu=1)
    log.exit(41)
    log.unmap(40, m.libm.base, m.libm.base + 0x4000)
    log.close()
    return m, log, {
        "calc;start;bind": 1,
        "calc;main;evaluate;sine;reduce": 3,
        "calc;main;parse;syscall;sys_read;zfs_read": 1,
        "kernel;idle": 1,
        "calc;main;sine": 1,
        "static;main;spin": 1,
    }


class Pmclog(support.Case):
    def arguments(self, machine, log):
        (self.folder / "log.pmc").write_bytes(bytes(log))
        return "log.pmc", "--symfs", machine.root

    def started(self, version=10):
        m, log = Machine(64), Log(version)
        log.counter(CPU0, 0x2A)
        m.start(log, 40, m.calc)
        return m, log

    def test_each_layout_gives_its_stacks(self):
        for (version, bits), order in itertools.product(LAYOUTS, "<>"):
            with self.subTest(version=version, bits=bits, order=order):
                m, log, stacks = session(version, bits, order)
                self.assertEqual(self.folded(*self.arguments(m, log)), stacks)
                summary = self.summary(*self.arguments(m, log))
                self.assertEqual((summary["events"], summary["threads"], summary["warnings"]), ({"pmc-0x2a": 8}, 3, []))

    def test_timeline_has_the_times_and_threads(self):
        for version in 3, 9, 10:
            m, log = self.started(version)
            for name in ["parse"] * 3 + ["evaluate"] * 2:
                log.sample(40, 100040, CPU0, m.calc(name, "main"))
            main, parse, evaluate = self.slices(*self.arguments(m, log))
            self.assertEqual([(each.name, each.depth) for each in (main, parse, evaluate)],
                             [("main", 0), ("parse", 1), ("evaluate", 1)])
            self.assertEqual(evaluate.start - parse.start, 3_000_000)
            self.assertEqual((main.pid, main.tid), (40, 40 if version == 3 else 100040))

    def test_timeline_loads_in_perfetto(self):
        self.perfreel(*self.arguments(*session(10, 64)[:2]), "-o", "log.pftrace")
        self.assert_loads_in_perfetto(self.folder / "log.pftrace")

    def test_manual_gives_the_callgraph_of_pmcstat(self):
        m, log = self.started()
        log.map(40, m.libm.code, m.libm.path)
        for chain in [m.libm("sine") + m.calc(caller, "main") for caller in ("parse", "evaluate", "parse")]:
            log.sample(40, 100040, CPU0, chain)
        log.sample(40, 100040, CPU0, m.calc("parse", "main"))
        self.arguments(m, log)
        (self.folder / "root").symlink_to(m.root)
        run_examples("perfreel-pmclog.7", self.folder)
        self.assertEqual((self.folder / "log.txt").read_text().splitlines(), [
            "@ pmc-0x2a [4 samples]",
            "",
            "75.00%  [3]        sine @ /lib/libm.so.5",
            " 66.67%  [2]         parse @ /bin/calc",
            "  100.0%  [2]          main",
            " 33.33%  [1]         evaluate",
            "  100.0%  [1]          main",
            "",
            "25.00%  [1]        parse @ /bin/calc",
            " 100.0%  [1]         main",
            "",
        ])

    def test_address_counts_for_compilers(self):
        m, log = self.started()
        for name in "parse", "parse", "evaluate":
            log.sample(40, 100040, CPU0, m.calc(name, "main"))
        text = self.perfreel(*self.arguments(m, log), "--profile-for", m.root / "bin/calc", "-o", "autofdo:-").stdout
        parse, evaluate = (address - 0x400000 for address in m.calc("parse", "evaluate"))
        self.assertEqual(text.split()[-4:], ["2", f"{parse:x}:2", f"{evaluate:x}:1", "0"])

    def test_buffers_of_cpus_come_in_any_order(self):
        m, log, stacks = session(10, 64)
        log.records[1:] = reversed(log.records[1:])
        self.assertEqual(self.folded(*self.arguments(m, log)), stacks)

    def test_long_packed_log_on_standard_input(self):
        m, log = self.started()
        for i in range(20000):
            log.sample(40, 100040, CPU0, m.calc("parse" if i % 4 else "evaluate", "main"))
        done = self.perfreel("-", "--symfs", m.root, "-o", "folded:-", input=gzip.compress(bytes(log)))
        self.assertEqual(support.parse_folded(done.stdout), {"calc;main;parse": 15000, "calc;main;evaluate": 5000})

    def test_threads_have_their_names(self):
        m, log = self.started()
        log.thread(40, 100050, "worker")
        log.sample(40, 100050, CPU0, m.calc("parse"))
        log.sample(40, 100040, CPU0, m.calc("main"))
        log.thread_exit(100050)
        log.thread(40, 100050, "successor")
        log.sample(40, 100050, CPU0, m.calc("evaluate"))
        self.assertEqual(self.folded(*self.arguments(m, log)),
                         {"worker;parse": 1, "calc;main": 1, "successor;evaluate": 1})

    def test_ids_that_are_used_again(self):
        for version in 3, 10:
            m, log = self.started(version)
            for program, name in (m.static, "spin"), (m.calc, "parse"):
                log.fork(40, 41)
                m.start(log, 41, program)
                log.sample(41, 100041, CPU0, program(name))
                log.exit(41)
            self.assertEqual(self.folded(*self.arguments(m, log)), {"static;spin": 1, "calc;parse": 1})
            self.assertEqual(self.summary(*self.arguments(m, log))["threads"], 2)

    def test_process_that_was_attached_to(self):
        m, log = Machine(64), Log(9)
        log.counter(CPU0, 0x2A)
        log.attach(CPU0, 40, m.pie.path)
        log.map(40, m.pie.code, m.pie.path)
        log.sample(40, 100040, CPU0, m.pie("wander", "main"))
        self.assertEqual(self.folded(*self.arguments(m, log)), {"pie;main;wander": 1})

    def test_pie_is_placed_only_by_version_10(self):
        for version, stack, warns in (10, "pie;main;wander", False), (9, "pie;[unknown]", True):
            m, log = self.started(version)
            m.start(log, 40, m.pie)
            log.sample(40, 100040, CPU0, m.pie("wander") if warns else m.pie("wander", "main"))
            self.assertEqual(self.folded(*self.arguments(m, log)), {stack: 1})
            self.assertEqual("unplaced_program" in self.warning_codes(*self.arguments(m, log)), warns)

    def test_counters_are_events_with_periods(self):
        m, log = self.started()
        log.named_counter(1, "CLOCK.HARD", period=500)
        log.named_counter(2, "PAGE_FAULT.ALL")
        log.counter(3, 0x11, period=65536)
        for counter in 1, 1, 2, 3:
            log.sample(40, 100040, counter, m.calc("main"))
        for event, weight in ("CLOCK.HARD", 1000), ("PAGE_FAULT.ALL", 1), ("pmc-0x11", 65536):
            self.assertEqual(self.folded(*self.arguments(m, log), "--event", event), {"calc;main": weight})

    def test_counter_that_was_never_announced(self):
        m, log = self.started()
        log.sample(40, 100040, CPU1, m.calc("parse"))
        log.sample(40, 100040, CPU0, m.calc("main"))
        arguments = self.arguments(m, log)
        self.assertEqual(self.summary(*arguments)["events"], {"pmc-0x2a": 1, "unnamed": 1})
        self.assertIn("unnamed_counter", self.warning_codes(*arguments))
        self.assertEqual(self.folded(*arguments, "--event", "unnamed"), {"calc;parse": 1})

    def test_losses_are_counted(self):
        for version in 3, 10:
            m, log = self.started(version)
            log.drop()
            log.add(99, bytes(8))
            log.sample(40, 100040, CPU0, m.calc("parse", "main"))
            summary = self.summary(*self.arguments(m, log))
            self.assertEqual((summary["samples"], summary["lost_samples"], summary["skipped_records"]), (1, 1, 1))
            self.assertEqual({each["code"] for each in summary["warnings"]}, {"lost_samples", "skipped_records"})

    def test_registers_before_a_chain_are_no_frames(self):
        m, log = self.started()
        log.add(16, log.words(40, 100040, CPU0, 3) + bytes([3, 2, 1, 2, 0, 0, 0, 0]) +
                b"".join(map(log.address, [7, 7] + m.calc("parse", "main"))))
        self.assertEqual(self.folded(*self.arguments(m, log)), {"calc;main;parse": 1})

    def test_missing_library_is_named_and_hides_no_other(self):
        m, log = self.started()
        log.map(40, m.libm.code, m.libm.path)
        log.map(40, m.libm.base - 0x10000, "/lib/libgone.so.1")
        log.sample(40, 100040, CPU0, [m.libm.base - 0xFFF0] + m.libm("sine"))
        self.assertEqual(self.folded(*self.arguments(m, log)), {"calc;sine;libgone.so.1+0x10": 1})
        statuses = {each["path"]: each["status"] for each in self.summary(*self.arguments(m, log))["binaries"]}
        self.assertEqual(statuses["/lib/libgone.so.1"], "missing")

    def test_module_from_ports(self):
        m, log, stacks = session(9, 64)
        m.root = shutil.copytree(m.root, self.folder / "root")
        (m.root / "boot/modules").mkdir()
        (m.root / "boot/kernel/zfs.ko").rename(m.root / "boot/modules/zfs.ko")
        self.assertEqual(self.folded(*self.arguments(m, log)), stacks)

    def test_clock_without_a_rate(self):
        m, log = Machine(64), Log(10, clock_rate=0)
        log.sample(40, 100040, CPU0, [1])
        self.assertIn("unknown_clock", self.warning_codes(*self.arguments(m, log)))

    def test_other_version_is_refused(self):
        for version in 6, 11:
            arguments = self.arguments(Machine(64), Log(version))
            self.assertIn(f"version {version}", self.perfreel(*arguments, status=1).stderr)

    def test_log_without_samples(self):
        self.assertIn("pmcstat -S", self.perfreel(*self.arguments(*self.started()), status=1).stderr)

    def test_cut_log_gives_what_it_holds(self):
        m, log = self.started()
        for _ in range(3):
            log.sample(40, 100040, CPU0, m.calc("parse", "main"))
        last = len(log.records[-1])
        for missing in 1, 8, last - 2:
            summary = self.summary(*self.arguments(m, bytes(log)[:-missing]))
            self.assertEqual(summary["samples"], 2)
            self.assertIn(f"cut within the record at offset {len(bytes(log)) - last}",
                          summary["warnings"][0]["message"])

    def test_damage_does_not_cost_the_rest(self):
        m, log, stacks = session(9, 64)
        offset = len(b"".join(log.records[:9]))
        for damage in bytes(7), b"\xee" * 100, log.words(0xEE10FFF0):
            arguments = self.arguments(m, bytes(log)[:offset] + damage + bytes(log)[offset:])
            self.assertEqual(self.folded(*arguments), stacks)
            self.assertIn(f"damaged at offset {offset}", self.summary(*arguments)["warnings"][0]["message"])

    def test_scrambled_logs_end_cleanly(self):
        dice = random.Random(1)
        for version, bits in LAYOUTS:
            m, log, _ = session(version, bits)
            for _ in range(10):
                data = bytearray(bytes(log))
                for _ in range(8):
                    data[dice.randrange(len(log.records[0]), len(data))] = dice.choice([0, 0xEE, 0xFF, 0x10])
                self.assertLessEqual(self.summary(*self.arguments(m, data))["samples"], 16)
