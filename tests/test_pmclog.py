"""FreeBSD pmcstat logs, written here in each layout."""
import gzip
import itertools
import platform
import random
import shutil

import pytest

import support
from support import assert_loads_in_perfetto
from support.examples import run_examples
from support.pmclog import KERNEL, Image, Log, kernel_base, make_root

LAYOUTS = list(itertools.product((3, 9, 10), (32, 64)))
CPU0, CPU1 = 0x0700, 0x100700


class Machine:
    def __init__(self, once, bits):
        if platform.machine() != "x86_64":
            pytest.skip("needs a compiler for x86")
        self.root = once(make_root, bits)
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


def session(once, version, bits, order="<"):
    """A system-wide log with a little of everything, and the stacks that it holds."""
    m, log = Machine(once, bits), Log(version, bits, order)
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
    log.sample(40, 100040, CPU0,
               m.zfs("zfs_read") + m.kernel("sys_read", "syscall") + m.calc("parse", "main"), is_user=False)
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


def arguments_of(tmp_path, machine, log):
    (tmp_path / "log.pmc").write_bytes(bytes(log))
    return "log.pmc", "--symfs", machine.root


def started(once, version=10):
    m, log = Machine(once, 64), Log(version)
    log.counter(CPU0, 0x2A)
    m.start(log, 40, m.calc)
    return m, log


def test_each_layout_gives_its_stacks(perfreel, tmp_path, once):
    for (version, bits), order in itertools.product(LAYOUTS, "<>"):
        m, log, stacks = session(once, version, bits, order)
        assert perfreel.folded(*arguments_of(tmp_path, m, log)) == stacks
        summary = perfreel.summary(*arguments_of(tmp_path, m, log))
        assert (summary["events"], summary["threads"], summary["warnings"]) == ({"pmc-0x2a": 8}, 3, [])


def test_timeline_has_the_times_and_threads(perfreel, tmp_path, once):
    for version in 3, 9, 10:
        m, log = started(once, version)
        for name in ["parse"] * 3 + ["evaluate"] * 2:
            log.sample(40, 100040, CPU0, m.calc(name, "main"))
        main, parse, evaluate = perfreel.slices(*arguments_of(tmp_path, m, log))
        assert [(each.name, each.depth) for each in (main, parse, evaluate)] == [("main", 0), ("parse", 1),
                                                                                 ("evaluate", 1)]
        assert evaluate.start - parse.start == 3_000_000
        assert (main.pid, main.tid) == (40, 40 if version == 3 else 100040)


def test_timeline_loads_in_perfetto(perfreel, tmp_path, once):
    perfreel(*arguments_of(tmp_path, *session(once, 10, 64)[:2]), "-o", "log.pftrace")
    assert_loads_in_perfetto(tmp_path / "log.pftrace")


def test_manual_gives_the_callgraph_of_pmcstat(tmp_path, once):
    m, log = started(once)
    log.map(40, m.libm.code, m.libm.path)
    for chain in [m.libm("sine") + m.calc(caller, "main") for caller in ("parse", "evaluate", "parse")]:
        log.sample(40, 100040, CPU0, chain)
    log.sample(40, 100040, CPU0, m.calc("parse", "main"))
    arguments_of(tmp_path, m, log)
    (tmp_path / "root").symlink_to(m.root)
    run_examples("perfreel-pmclog.7", tmp_path)
    assert (tmp_path / "log.txt").read_text().splitlines() == [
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
    ]


def test_address_counts_for_compilers(perfreel, tmp_path, once):
    m, log = started(once)
    for name in "parse", "parse", "evaluate":
        log.sample(40, 100040, CPU0, m.calc(name, "main"))
    text = perfreel(*arguments_of(tmp_path, m, log), "--profile-for", m.root / "bin/calc", "-o", "autofdo:-").stdout
    parse, evaluate = (address - 0x400000 for address in m.calc("parse", "evaluate"))
    assert text.split()[-4:] == ["2", f"{parse:x}:2", f"{evaluate:x}:1", "0"]


def test_buffers_of_cpus_come_in_any_order(perfreel, tmp_path, once):
    m, log, stacks = session(once, 10, 64)
    log.records[1:] = reversed(log.records[1:])
    assert perfreel.folded(*arguments_of(tmp_path, m, log)) == stacks


def test_long_packed_log_on_standard_input(perfreel, once):
    m, log = started(once)
    for i in range(20000):
        log.sample(40, 100040, CPU0, m.calc("parse" if i % 4 else "evaluate", "main"))
    done = perfreel("-", "--symfs", m.root, "-o", "folded:-", input=gzip.compress(bytes(log)))
    assert support.parse_folded(done.stdout) == {"calc;main;parse": 15000, "calc;main;evaluate": 5000}


def test_threads_have_their_names(perfreel, tmp_path, once):
    m, log = started(once)
    log.thread(40, 100050, "worker")
    log.sample(40, 100050, CPU0, m.calc("parse"))
    log.sample(40, 100040, CPU0, m.calc("main"))
    log.thread_exit(100050)
    log.thread(40, 100050, "successor")
    log.sample(40, 100050, CPU0, m.calc("evaluate"))
    assert perfreel.folded(
        *arguments_of(tmp_path, m, log)) == {"worker;parse": 1, "calc;main": 1, "successor;evaluate": 1}


def test_ids_that_are_used_again(perfreel, tmp_path, once):
    for version in 3, 10:
        m, log = started(once, version)
        for program, name in (m.static, "spin"), (m.calc, "parse"):
            log.fork(40, 41)
            m.start(log, 41, program)
            log.sample(41, 100041, CPU0, program(name))
            log.exit(41)
        assert perfreel.folded(*arguments_of(tmp_path, m, log)) == {"static;spin": 1, "calc;parse": 1}
        assert perfreel.summary(*arguments_of(tmp_path, m, log))["threads"] == 2


def test_process_that_was_attached_to(perfreel, tmp_path, once):
    m, log = Machine(once, 64), Log(9)
    log.counter(CPU0, 0x2A)
    log.attach(CPU0, 40, m.pie.path)
    log.map(40, m.pie.code, m.pie.path)
    log.sample(40, 100040, CPU0, m.pie("wander", "main"))
    assert perfreel.folded(*arguments_of(tmp_path, m, log)) == {"pie;main;wander": 1}


def test_pie_is_placed_only_by_version_10(perfreel, tmp_path, once):
    for version, stack, warns in (10, "pie;main;wander", False), (9, "pie;[unknown]", True):
        m, log = started(once, version)
        m.start(log, 40, m.pie)
        log.sample(40, 100040, CPU0, m.pie("wander") if warns else m.pie("wander", "main"))
        assert perfreel.folded(*arguments_of(tmp_path, m, log)) == {stack: 1}
        assert ("unplaced_program" in perfreel.warning_codes(*arguments_of(tmp_path, m, log))) == warns


def test_counters_are_events_with_periods(perfreel, tmp_path, once):
    m, log = started(once)
    log.named_counter(1, "CLOCK.HARD", period=500)
    log.named_counter(2, "PAGE_FAULT.ALL")
    log.counter(3, 0x11, period=65536)
    for counter in 1, 1, 2, 3:
        log.sample(40, 100040, counter, m.calc("main"))
    for event, weight in ("CLOCK.HARD", 1000), ("PAGE_FAULT.ALL", 1), ("pmc-0x11", 65536):
        assert perfreel.folded(*arguments_of(tmp_path, m, log), "--event", event) == {"calc;main": weight}


def test_counter_that_was_never_announced(perfreel, tmp_path, once):
    m, log = started(once)
    log.sample(40, 100040, CPU1, m.calc("parse"))
    log.sample(40, 100040, CPU0, m.calc("main"))
    arguments = arguments_of(tmp_path, m, log)
    assert perfreel.summary(*arguments)["events"] == {"pmc-0x2a": 1, "unnamed": 1}
    assert "unnamed_counter" in perfreel.warning_codes(*arguments)
    assert perfreel.folded(*arguments, "--event", "unnamed") == {"calc;parse": 1}


def test_losses_are_counted(perfreel, tmp_path, once):
    for version in 3, 10:
        m, log = started(once, version)
        log.drop()
        log.add(99, bytes(8))
        log.sample(40, 100040, CPU0, m.calc("parse", "main"))
        summary = perfreel.summary(*arguments_of(tmp_path, m, log))
        assert (summary["samples"], summary["lost_samples"], summary["skipped_records"]) == (1, 1, 1)
        assert {each["code"] for each in summary["warnings"]} == {"lost_samples", "skipped_records"}


def test_registers_before_a_chain_are_no_frames(perfreel, tmp_path, once):
    m, log = started(once)
    log.add(
        16,
        log.words(40, 100040, CPU0, 3) + bytes([3, 2, 1, 2, 0, 0, 0, 0]) +
        b"".join(map(log.address, [7, 7] + m.calc("parse", "main"))))
    assert perfreel.folded(*arguments_of(tmp_path, m, log)) == {"calc;main;parse": 1}


def test_missing_library_is_named_and_hides_no_other(perfreel, tmp_path, once):
    m, log = started(once)
    log.map(40, m.libm.code, m.libm.path)
    log.map(40, m.libm.base - 0x10000, "/lib/libgone.so.1")
    log.sample(40, 100040, CPU0, [m.libm.base - 0xFFF0] + m.libm("sine"))
    assert perfreel.folded(*arguments_of(tmp_path, m, log)) == {"calc;sine;libgone.so.1+0x10": 1}
    statuses = {each["path"]: each["status"] for each in perfreel.summary(*arguments_of(tmp_path, m, log))["binaries"]}
    assert statuses["/lib/libgone.so.1"] == "missing"


def test_module_from_ports(perfreel, tmp_path, once):
    m, log, stacks = session(once, 9, 64)
    m.root = shutil.copytree(m.root, tmp_path / "root")
    (m.root / "boot/modules").mkdir()
    (m.root / "boot/kernel/zfs.ko").rename(m.root / "boot/modules/zfs.ko")
    assert perfreel.folded(*arguments_of(tmp_path, m, log)) == stacks


def test_clock_without_a_rate(perfreel, tmp_path, once):
    m, log = Machine(once, 64), Log(10, clock_rate=0)
    log.sample(40, 100040, CPU0, [1])
    assert "unknown_clock" in perfreel.warning_codes(*arguments_of(tmp_path, m, log))


def test_other_version_is_refused(perfreel, tmp_path, once):
    for version in 6, 11:
        arguments = arguments_of(tmp_path, Machine(once, 64), Log(version))
        assert f"version {version}" in perfreel(*arguments, status=1).stderr


def test_log_without_samples(perfreel, tmp_path, once):
    assert "pmcstat -S" in perfreel(*arguments_of(tmp_path, *started(once)), status=1).stderr


def test_cut_log_gives_what_it_holds(perfreel, tmp_path, once):
    m, log = started(once)
    for _ in range(3):
        log.sample(40, 100040, CPU0, m.calc("parse", "main"))
    last = len(log.records[-1])
    for missing in 1, 8, last - 2:
        summary = perfreel.summary(*arguments_of(tmp_path, m, bytes(log)[:-missing]))
        assert summary["samples"] == 2
        assert f"cut within the record at offset {len(bytes(log)) - last}" in summary["warnings"][0]["message"]


def test_damage_does_not_cost_the_rest(perfreel, tmp_path, once):
    m, log, stacks = session(once, 9, 64)
    offset = len(b"".join(log.records[:9]))
    for damage in bytes(7), b"\xee" * 100, log.words(0xEE10FFF0):
        arguments = arguments_of(tmp_path, m, bytes(log)[:offset] + damage + bytes(log)[offset:])
        assert perfreel.folded(*arguments) == stacks
        assert f"damaged at offset {offset}" in perfreel.summary(*arguments)["warnings"][0]["message"]


def test_scrambled_logs_end_cleanly(perfreel, tmp_path, once):
    dice = random.Random(1)
    for version, bits in LAYOUTS:
        m, log, _ = session(once, version, bits)
        for _ in range(10):
            data = bytearray(bytes(log))
            for _ in range(8):
                data[dice.randrange(len(log.records[0]), len(data))] = dice.choice([0, 0xEE, 0xFF, 0x10])
            assert perfreel.summary(*arguments_of(tmp_path, m, data))["samples"] <= 16


def test_vmlinux_is_the_kernel(perfreel, tmp_path, once):
    m, log, stacks = session(once, 10, 64)
    arguments_of(tmp_path, m, log)
    shutil.copytree(m.root, tmp_path / "root")
    (tmp_path / "root/boot/kernel/kernel").rename(tmp_path / "kernel.full")
    assert perfreel.folded("log.pmc", "--symfs=root", "--vmlinux=kernel.full") == stacks
